"""A study: sweeps, comparisons of them, and claims. docs/study-format.md is the reference."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from htlcheck.errors import require_choice, suggestion
from htlcheck.inputs.code import CodeLoader
from htlcheck.sweeps import kinds
from htlcheck.sweeps.settings import Settings, StudyError, current_loader, loaded_if_code
from htlcheck.sweeps.specs import Setup
from htlcheck.sweeps.sweep import Sweep

KINDS: dict[str, type[Sweep]] = {kind.model_fields["kind"].default: kind for kind in kinds.ALL}
KEYS = {key for kind in kinds.ALL for key in kind.model_fields}


def sweep_of_its_kind(data: Any) -> Sweep:
    if isinstance(data, Sweep):
        return data
    if not isinstance(data, dict):
        raise ValueError(f"expected a table, got {data!r}")
    # A key that the grid sets need not be given as well, and None leaves a key to its default.
    grid = data.get("grid")
    axes = grid.items() if isinstance(grid, dict) else ()
    first = {key: values[0] for key, values in axes if key in KEYS and _is_list(values)}
    data = {key: value for key, value in {**first, **data}.items() if value is not None}
    name = data.get("name")
    kind = data.get("kind", "custom" if "simulate" in data else name)
    if "kind" in data or str(kind) in KINDS:
        return KINDS[require_choice("kind", kind, KINDS)].model_validate(data)
    for key in data:
        require_choice("key", key, sorted(KEYS))
    if name is None:
        raise ValueError("a sweep needs a `name`")
    raise ValueError(
        f"the name {name!r} is no kind of sweep, so add `kind`; {suggestion(str(name), KINDS)}"
    )


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range | np.ndarray) and len(values) > 0


class ComparisonSpec(Settings):
    """The claim that one sweep's slope is steeper than another's, on the same target samples."""

    name: str
    steeper: str
    than: str
    expected: Literal["holds", "refuted", "inconclusive"] = "holds"


class Study(Setup):
    """A rate study. It takes the keys of a study file, with objects in place of named code.

    Parameters
    ----------
    transformation : Transformation, str or dict, default "offset"
        G, for the sweeps of Algorithm 1.
    problem : dict, optional
        Their functions, designs and noise.
    estimator, source_estimator : dict, optional
        Their regressor, by default kernel smoothing; and another for the source's stage alone.
    name : str
        The first part of each rate's id.
    title, description, topic : str, optional
        For the report.
    sweeps : list of dict
        The sweeps. docs/study-format.md has the keys of these and of the other dictionaries.
    comparisons : list of dict, optional
        Statements that one sweep's slope is steeper than another's.
    claims : list of Claim or str, optional
        Claims to check in the same run.

    Raises
    ------
    InputError
        With the key of each mistake. It is also a `pydantic.ValidationError`.

    Examples
    --------
    >>> sweep = {"name": "n_ta", "sizes": {"start": 256, "stop": 2048}}
    >>> Study(name="mine", transformation="scale", sweeps=[sweep]).sweeps[0].sizes
    [256, 512, 1024, 2048]
    """

    name: Annotated[str, Field(min_length=1)]
    title: str = ""
    description: str = ""
    topic: str = ""
    sweeps: list[Annotated[SerializeAsAny[Sweep], BeforeValidator(sweep_of_its_kind)]] = []
    comparisons: list[ComparisonSpec] = []
    claims: list[Annotated[Any, BeforeValidator(loaded_if_code)]] = []
    #: Where code that a grid names is looked for.
    _folder: Path = PrivateAttr(default_factory=lambda: current_loader().folder.resolve())

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            details: Any = error.errors()
            raise StudyError.from_exception_data(error.title, details) from None

    @property
    def code_loader(self) -> CodeLoader:
        return CodeLoader(self._folder)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.sweeps and not self.claims:
            raise ValueError("a study needs at least one [[sweeps]] table")
        names = [each.name for each in self.sweeps] + [each.name for each in self.comparisons]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two sweeps or comparisons are named {repeated[0]!r}")
        sweeps = {sweep.name: sweep for sweep in self.sweeps}
        for comparison in self.comparisons:
            require_choice("sweep", comparison.steeper, sweeps)
            require_choice("sweep", comparison.than, sweeps)
        return self
