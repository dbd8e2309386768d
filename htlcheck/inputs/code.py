"""Loading `file.py:name` and `module:name`, so that the result can travel to any worker."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from htlcheck.errors import InputError, describe, suggestion

PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARY_ROOTS = (PACKAGE, Path(sysconfig.get_path("stdlib")).resolve())


def is_users_file(filename: str | None) -> bool:
    """Whether a source file is the user's own, and no part of Python or of an installed package."""
    if not filename or filename.startswith("<frozen"):
        return False
    path = Path(filename).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(path.is_relative_to(root) for root in _LIBRARY_ROOTS)


def describe_with_line(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename.endswith(".py") and is_users_file(f.filename)]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return describe(error) + where


class CodeLoader:
    """Resolves references relative to a folder, and runs each file once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._modules: dict[str, ModuleType] = {}

    def load(self, reference: str) -> Any:
        location, _, name = reference.rpartition(":")
        if not location or not name:
            raise InputError(f"{reference!r} must have the form file.py:name or module:name")
        if location not in self._modules:
            self._modules[location] = self._import(location)
        found: Any = self._modules[location]
        for part in name.split("."):
            if not hasattr(found, part):
                public = [each for each in dir(found) if not each.startswith("_")]
                raise InputError(f"{location} defines no {name!r}; {suggestion(part, public)}")
            found = getattr(found, part)
        return found

    def _import(self, location: str) -> ModuleType:
        path = self.folder / location
        is_file = location.endswith(".py")
        if is_file and not path.is_file():
            raise InputError(f"there is no file {path}")
        try:
            with _importing_from((path.parent if is_file else self.folder).resolve()):
                return _run_file(path) if is_file else importlib.import_module(location)
        except (Exception, SystemExit) as error:
            raise InputError(f"loading {location} failed: {describe_with_line(error)}") from error


def _run_file(path: Path) -> ModuleType:
    module = ModuleType(f"_htlcheck_user_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Modules found in `folder` are forgotten afterwards.

    So the next load sees the user's edits, and cloudpickle sends their code by value.
    """
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            if _lives_in(sys.modules[name], folder):
                del sys.modules[name]


def _lives_in(module: Any, folder: Path) -> bool:
    filename = getattr(module, "__dict__", {}).get("__file__")
    return (
        isinstance(filename, str)
        and filename.endswith(".py")
        and is_users_file(filename)
        and Path(filename).resolve().is_relative_to(folder)
    )


@contextmanager
def sending_own_modules() -> Iterator[None]:
    """Pickle the modules under the working folder by value, for workers that share no disk."""
    folder = Path.cwd().resolve()
    registered = cloudpickle.list_registry_pickle_by_value()
    own = {
        name: module
        for name, module in list(sys.modules.items())
        if _lives_in(module, folder) and module.__name__ == name and name not in registered
    }
    for module in own.values():
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own.values():
            cloudpickle.unregister_pickle_by_value(module)
