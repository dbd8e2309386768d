"""The software under every result: Python, htlcheck and the numerical libraries."""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from htlcheck.inputs.code import PACKAGE

NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "hypothesis")
#: The top-level modules that `installation` stands for.
COVERED = {"htlcheck", "sklearn", *NUMERICAL_LIBRARIES, *sys.stdlib_module_names}
PRESENTATION = ("report", "cli")


@cache
def installation() -> dict[str, str]:
    """Each part's version. That of htlcheck is a digest of its computing code."""
    computing = (path for path in PACKAGE.rglob("*.py") if path.parent.name not in PRESENTATION)
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "htlcheck": source_digest(computing)[:16],
        **{name: version(name) for name in NUMERICAL_LIBRARIES},
    }


def source_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()
