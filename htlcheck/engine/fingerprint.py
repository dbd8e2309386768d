"""A digest of everything that decides a result: settings, data, the user's code, and ours.

Pickles will not do. They name an importable function without its code, and their bytes vary
with line numbers and with which objects happen to be shared.
"""

import dis
import gc
import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from htlcheck.inputs.code import PACKAGE, is_users_file

NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "hypothesis")
PRESENTATION = ("report", "cli")
_CLASS_CACHES = {"_abc_impl", "__slotnames__", "__firstlineno__", "__dataclass_fields__"}


@cache
def installation_digest() -> str:
    """Of htlcheck's computing code and the versions of the libraries under it."""
    digest = hashlib.sha256(" ".join(map(version, NUMERICAL_LIBRARIES)).encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.parent.name not in PRESENTATION:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def fingerprint(subject: Any) -> str:
    return _Digests().of((installation_digest(), subject))


class _Digests:
    def __init__(self) -> None:
        # The object is kept too, so that its id is not reused.
        self._known: dict[int, tuple[Any, str]] = {}

    def of(self, subject: Any) -> str:
        if subject is None or isinstance(subject, bool | int | float | complex | str | bytes):
            return repr(subject)
        if isinstance(subject, np.ndarray) and not subject.dtype.hasobject:
            return f"{subject.dtype}{subject.shape}{hashlib.sha256(subject.tobytes()).hexdigest()}"
        if id(subject) not in self._known:
            self._known[id(subject)] = subject, "cycle"
            parts = [self.of(part) for part in _parts(subject)]
            if isinstance(subject, Mapping | set | frozenset):
                parts.sort()
            text = repr([type(subject).__name__, parts])
            self._known[id(subject)] = subject, hashlib.sha256(text.encode()).hexdigest()
        return self._known[id(subject)][1]


def _parts(subject: Any) -> list[Any]:
    if isinstance(subject, list | tuple | set | frozenset):
        return list(subject)
    if isinstance(subject, Mapping):
        return list(subject.items())
    if isinstance(subject, CodeType):
        return [subject.co_code, subject.co_consts, subject.co_names, subject.co_varnames]
    if isinstance(subject, ModuleType):
        if not is_users_file(getattr(subject, "__file__", None)):
            return _library_name(subject.__name__, "")
        return [{k: v for k, v in vars(subject).items() if not k.startswith("__")}]
    if isinstance(subject, FunctionType):
        return _function_parts(subject)
    if isinstance(subject, type):
        return _class_parts(subject)
    if isinstance(subject, property):
        return [subject.fget, subject.fset]
    if isinstance(subject, cached_property):
        return [subject.func]
    # Decorators such as lru_cache and numba.njit pickle by name, or with a random id.
    if isinstance(getattr(subject, "__wrapped__", None), FunctionType):
        return [subject.__wrapped__]
    if isinstance(subject, np.ufunc):
        # One from np.frompyfunc has no attribute that leads to its function.
        return [subject.__name__, [f for f in gc.get_referents(subject) if type(f) is FunctionType]]
    try:
        reduced = subject.__reduce_ex__(4)
    except TypeError:
        return [type(subject)]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _function_parts(function: FunctionType) -> list[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    if not is_users_file(function.__code__.co_filename):
        return [*_library_name(function.__module__, function.__qualname__), cells]
    used = {}
    for instruction in _instructions(function.__code__):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            used[name] = function.__globals__[name]
        elif instruction.opname == "IMPORT_NAME":
            spec = PathFinder.find_spec(name.partition(".")[0])
            used[f"import {name}"] = _file_digest(spec.origin if spec else None)
    return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, used]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _class_parts(cls: type) -> list[Any]:
    module = sys.modules.get(cls.__module__)
    is_users = module is None or is_users_file(getattr(module, "__file__", None))
    if not is_users and cls.__module__ != "__main__":
        return _library_name(cls.__module__, cls.__qualname__)
    members = {name: member for name, member in vars(cls).items() if name not in _CLASS_CACHES}
    return [cls.__qualname__, cls.__bases__, members]


def _library_name(module: str | None, name: str) -> list[Any]:
    package = sys.modules.get((module or "").partition(".")[0])
    source = getattr(sys.modules.get(module or ""), "__file__", None)
    return [module, name, str(getattr(package, "__version__", "")), _file_digest(source)]


def _file_digest(filename: str | None) -> str:
    if not filename or not filename.endswith(".py"):
        return ""
    return hashlib.sha256(Path(filename).read_bytes()).hexdigest()
