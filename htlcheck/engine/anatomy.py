"""What an object is made of, as far as that can decide a result.

The user's code is followed through all that it uses. An installed package counts by its source
files and its public constants, and Python and the numerical libraries by name.
"""

import dis
import functools
import gc
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from htlcheck.engine.installation import COVERED, source_digest
from htlcheck.inputs.code import import_or_none, is_users_file, is_users_module

PLAIN = {type(None), bool, int, float, complex, str, bytes}
#: By id, the names of objects that each process has its own of. SciPy's distributions hold
#: NumPy's global generator, for one, which is seeded anew for each cell.
PROCESS_STATE = {
    id(pkgutil.resolve_name(name)): name
    for name in ("numpy.random.mtrand:_rand", "random:_inst", "os:environ")
}
# Caches, line numbers, and text that holds memory addresses.
_CLASS_BOOKKEEPING = (
    "_abc_impl",
    "__dataclass_fields__",
    "__doc__",
    "__firstlineno__",
    "__pydantic",
    "__slotnames__",
)


@dataclass(frozen=True)
class Sources:
    """Stands for the source files of an installed package, which need not be imported."""

    package: str


def parts(subject: Any) -> list[Any]:
    if type(subject) in (list, tuple, set, frozenset):
        return list(subject)
    if type(subject) in (dict, MappingProxyType):
        return list(subject.items())
    if isinstance(subject, CodeType):
        names = subject.co_names, subject.co_varnames, subject.co_freevars
        return [subject.co_code, subject.co_exceptiontable, subject.co_consts, names]
    if isinstance(subject, FunctionType):
        return _function_parts(subject)
    if isinstance(subject, type):
        return _class_parts(subject)
    if isinstance(subject, ModuleType):
        sources = None if is_users_module(subject) else _sources(subject.__name__)
        return [subject.__name__, members(subject), sources]
    if isinstance(subject, Sources):
        return [_package_digest(subject.package)]
    return [type(subject), *_instance_parts(subject)]


def members(module: ModuleType) -> dict[str, Any]:
    if is_users_module(module):
        return {name: value for name, value in vars(module).items() if not name.startswith("__")}
    return {} if is_covered(module) else _constants(module)


def is_covered(module: ModuleType) -> bool:
    """Whether the installation's versions stand for this module."""
    return _sources(module.__name__) is None and not is_users_module(module)


def is_users_cache(subject: Any) -> bool:
    """Whether it is a function of the user's under `lru_cache` or `cache`."""
    if not isinstance(subject, functools._lru_cache_wrapper):
        return False
    module = sys.modules.get(subject.__module__)
    return module is None or is_users_module(module)


def used_globals(function: FunctionType) -> dict[str, Any]:
    if not is_users_file(function.__code__.co_filename):
        return {}
    names, _ = _names_in(function.__code__)
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def imported_inside(function: FunctionType) -> dict[str, ModuleType | Sources | None]:
    """What a user's function imports when it is called. The user's modules are imported here."""
    if not is_users_file(function.__code__.co_filename):
        return {}
    found: dict[str, ModuleType | Sources | None] = {}
    for relative in _names_in(function.__code__)[1]:
        with suppress(ImportError):
            name = resolve_name(relative, function.__globals__.get("__package__"))
            package = name.partition(".")[0]
            if _is_users_package(package):
                found.update({each: import_or_none(each) for each in (package, name)})
            else:
                found[package] = _sources(package)
    return found


def _function_parts(function: FunctionType) -> list[Any]:
    cells = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # A variable that was never assigned.
            cells.append(cell.cell_contents)
    own = [function.__code__, function.__defaults__, function.__kwdefaults__, cells, vars(function)]
    if is_users_file(function.__code__.co_filename):
        return [*own, used_globals(function), imported_inside(function)]
    return [*own, function.__qualname__, sys.modules.get(function.__globals__.get("__name__", ""))]


def _class_parts(cls: type) -> list[Any]:
    module = sys.modules.get(cls.__module__)
    if module is not None and not is_users_module(module):
        return [cls.__qualname__, module]
    own = {k: v for k, v in vars(cls).items() if not k.startswith(_CLASS_BOOKKEEPING)}
    return [cls.__qualname__, type(cls), cls.__bases__, own]


def _instance_parts(subject: Any) -> list[Any]:
    if id(subject) in PROCESS_STATE:
        return []
    if isinstance(subject, property):
        return [subject.fget, subject.fset]
    if isinstance(subject, functools.cached_property):
        return [subject.func]
    if isinstance(subject, set | frozenset):
        return [frozenset(subject), vars(subject)]
    if isinstance(subject, np.ufunc):
        # One from np.frompyfunc has no attribute that leads to its function.
        return [subject.__name__, [f for f in gc.get_referents(subject) if type(f) is FunctionType]]
    if _is_library_wrapper(subject):
        return [subject.__wrapped__, _constants(subject), getattr(subject, "targetoptions", None)]
    try:
        reduced = subject.__reduce_ex__(4)
    except Exception:
        return [dict(subject)] if isinstance(subject, Mapping) else []
    if isinstance(reduced, str):
        return [reduced, sys.modules.get(getattr(subject, "__module__", ""))]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _is_library_wrapper(subject: Any) -> bool:
    """Such as lru_cache and numba.njit, which pickle by name, or with caches and random ids."""
    module = sys.modules.get(type(subject).__module__)
    return (
        module is not None
        and not is_users_module(module)
        and not isinstance(subject, functools.partial)
        and not hasattr(subject, "__self__")
        and isinstance(getattr(subject, "__wrapped__", None), FunctionType)
    )


def _constants(holder: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(holder).items()
        if type(value) in PLAIN and (name == "__version__" or not name.startswith("_"))
    }


@functools.lru_cache(maxsize=4096)
def _names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code reads, and all that it may import, relative names included."""
    read, imported = [], []
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for position, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            read.append(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, taken = (each.argval for each in steps[position - 2 : position])
            name = "." * level + step.argval
            prefix = f"{name}." if step.argval else name
            imported += [name, *(prefix + each for each in taken or ())]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_read, inner_imported = _names_in(constant)
            read += inner_read
            imported += inner_imported
    return read, imported


def _sources(module: str) -> Sources | None:
    package = module.partition(".")[0]
    return None if package in COVERED else Sources(package)


def _is_users_package(package: str) -> bool:
    if module := sys.modules.get(package):
        return is_users_module(module)
    return any(is_users_file(str(place)) for place in _places(package))


def _package_digest(package: str) -> str:
    places = _places(package)
    files = [path for place in places for path in place.rglob("*.py")]
    return source_digest(path for path in places + files if path.is_file())


def _places(package: str) -> list[Path]:
    """A package's folders, or a module's file."""
    with suppress(ValueError):  # A module that was made by hand.
        if spec := find_spec(package):
            files = [spec.origin] if spec.origin and spec.has_location else []
            return [Path(each) for each in spec.submodule_search_locations or files]
    return []
