"""`htlcheck new`: a commented study and transformation that run as they stand."""

import re
from importlib.resources import files
from pathlib import Path

from htlcheck.errors import InputError

STARTERS = {".toml": "study.toml", ".py": "transformation.py.txt"}


def new_study(name: str | Path = "my_study") -> list[Path]:
    """Write a commented study and a transformation to start from. Nothing is overwritten.

    Parameters
    ----------
    name : str or Path, default "my_study"
        The files are NAME.toml and NAME.py.

    Returns
    -------
    list of Path
        Those two files.
    """
    stem = Path(str(name).removesuffix(".toml"))
    if not re.fullmatch(r"\w[\w-]*", stem.name):
        raise InputError(f"a name may hold letters, digits, - and _ only, got {stem.name!r}")
    paths = [stem.with_suffix(suffix) for suffix in STARTERS]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists already; choose another name")
    stem.parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        starter = files("htlcheck.jobs").joinpath("starter", STARTERS[path.suffix])
        path.write_text(starter.read_text("utf-8").replace("@NAME@", stem.name), "utf-8")
    return paths
