"""Finding and reading study files, with errors that name the file and the key."""

import tomllib
from pathlib import Path

from htlcheck.errors import InputError, suggestion
from htlcheck.inputs.code import PACKAGE, CodeLoader
from htlcheck.sweeps.settings import StudyError, code_from, faults
from htlcheck.sweeps.study import Study

MAX_FILE_BYTES = 1_000_000
#: What a bare `htlcheck run` does, in the order of its report. The other studies run by name.
MAIN_JOB = (
    "headline-ks", "headline-krr", "theorem-2", "ks", "theorem-3", "krr", "ks-2d", "narrow-target",
    "other-smoothness", "scale", "nonlinear", "negative-controls",
)  # fmt: skip


def built_in_studies() -> dict[str, Path]:
    """The wheel carries studies/ inside the package; a checkout has it beside the package."""
    folder = PACKAGE / "studies" if (PACKAGE / "studies").is_dir() else PACKAGE.parent / "studies"
    paths = {path.stem: path for path in folder.glob("*.toml")}
    return {name: paths[name] for name in (*MAIN_JOB, *sorted(set(paths) - set(MAIN_JOB)))}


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
    """Read a study. Code that it names is run.

    Parameters
    ----------
    reference : str or Path
        The name of a built-in study, or a TOML file.

    Returns
    -------
    Study
        The study, validated but not yet run.

    Raises
    ------
    InputError
        With the file and the key of each mistake.
    """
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
        with code_from(CodeLoader(path.parent)):
            return Study(**{"name": path.stem, **document})
    except StudyError as error:
        raise InputError("\n".join(f"{path}: {fault}" for fault in faults(error))) from None
