"""Finding and reading study files, with errors that name the file and the key."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from htlcheck.errors import InputError, suggestion
from htlcheck.inputs.code import PACKAGE, CodeLoader
from htlcheck.sweeps.study import Study

MAX_FILE_BYTES = 1_000_000
LEADING = ("ks", "krr", "headline-ks", "headline-krr")


def built_in_studies() -> dict[str, Path]:
    """The wheel carries studies/ inside the package; a checkout has it beside the package."""
    folder = PACKAGE / "studies" if (PACKAGE / "studies").is_dir() else PACKAGE.parent / "studies"
    paths = {path.stem: path for path in folder.glob("*.toml")}
    return {name: paths[name] for name in (*LEADING, *sorted(set(paths) - set(LEADING)))}


def study_path(reference: str | Path) -> Path:
    known = built_in_studies()
    if isinstance(reference, str) and reference in known:
        return known[reference]
    path = Path(reference)
    if path.is_file():
        return path
    if path.suffix:
        raise InputError(f"there is no study file {path}")
    raise InputError(f"unknown study {str(reference)!r}; {suggestion(str(reference), known)}")


def load_study(reference: str | Path) -> Study:
    """A built-in study by name, or a TOML file. Code that the file names is run."""
    path = study_path(reference)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: a study file is limited to {MAX_FILE_BYTES:,} bytes")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: this is not valid TOML: {error}") from None
    try:
        return Study.model_validate(
            {"name": path.stem, **document}, context=CodeLoader(path.parent)
        )
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_fault(each)}" for each in error.errors())) from None


def _fault(error: Any) -> str:
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    key, context = "".join(steps).lstrip("."), error.get("ctx", {})
    if error["type"] == "value_error":
        message = str(context["error"])
    elif error["type"] == "literal_error":
        valid = re.findall(r"'([^']*)'", context["expected"])
        message = f"unknown value {error['input']!r}; {suggestion(str(error['input']), valid)}"
    elif error["type"] == "less_than_equal":
        message = f"{error['input']} is past the limit of {context['le']:,.0f}"
    elif error["type"] == "missing":
        message = "this key is required"
    elif error["type"] == "model_type":
        message = f"expected a table, got {error['input']!r}"
    else:
        message = f"{error['msg']}, got {error['input']!r:.80}"
    return f"{key}: {message}" if key else message
