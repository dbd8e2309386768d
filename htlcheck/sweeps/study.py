"""A study: sweeps, comparisons of them, and claims. docs/study-format.md is the reference."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator

from htlcheck.errors import require_choice, suggestion
from htlcheck.sweeps import kinds
from htlcheck.sweeps.settings import Settings, StudyError, loaded_if_code
from htlcheck.sweeps.specs import Setup
from htlcheck.sweeps.sweep import Sweep

KINDS: dict[str, type[Sweep]] = {kind.model_fields["kind"].default: kind for kind in kinds.ALL}


def _sweep_of_its_kind(data: Any) -> Any:
    if isinstance(data, Sweep):
        return data
    if not isinstance(data, dict):
        raise ValueError(f"expected a table, got {data!r}")
    name = data.get("name")
    if "kind" in data or str(name) in KINDS:
        return KINDS[require_choice("kind", data.get("kind", name), KINDS)].model_validate(data)
    for key in data:
        require_choice("key", key, (key for kind in KINDS.values() for key in kind.model_fields))
    if name is None:
        raise ValueError("a sweep needs a `name`")
    raise ValueError(
        f"the name {name!r} is no kind of sweep, so add `kind`; {suggestion(str(name), KINDS)}"
    )


class ComparisonSpec(Settings):
    """The claim that one sweep's slope is steeper than another's, on the same target samples."""

    name: str
    steeper: str
    than: str
    expected: Literal["holds", "refuted", "inconclusive"] = "holds"


class Study(Setup):
    """A rate study. It takes the keys of a study file, with objects in place of named code.

    >>> sweep = {"name": "n_ta", "sizes": {"start": 256, "stop": 2048}}
    >>> Study(name="mine", transformation="scale", sweeps=[sweep]).sweeps[0].sizes
    [256, 512, 1024, 2048]
    """

    name: Annotated[str, Field(min_length=1)]
    title: str = ""
    description: str = ""
    sweeps: list[Annotated[SerializeAsAny[Sweep], BeforeValidator(_sweep_of_its_kind)]] = []
    comparisons: list[ComparisonSpec] = []
    claims: list[Annotated[Any, BeforeValidator(loaded_if_code)]] = []

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            details: Any = error.errors()
            raise StudyError.from_exception_data(error.title, details) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.sweeps and not self.claims:
            raise ValueError("a study needs at least one [[sweeps]] table")
        names = [each.name for each in self.sweeps] + [each.name for each in self.comparisons]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two sweeps or comparisons are named {repeated[0]!r}")
        sweeps = {sweep.name: sweep for sweep in self.sweeps}
        for comparison in self.comparisons:
            first = sweeps[require_choice("sweep", comparison.steeper, sweeps)]
            second = sweeps[require_choice("sweep", comparison.than, sweeps)]
            same_cells = (first.sizes, first.replicates) == (second.sizes, second.replicates)
            if not same_cells or first.precision or second.precision:
                raise ValueError(
                    f"comparison {comparison.name!r} is paired, so both sweeps need the same "
                    "sizes and replicates, and no `precision`"
                )
        return self
