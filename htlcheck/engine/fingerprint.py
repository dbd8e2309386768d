"""A digest of everything that decides a result: settings, data, the user's code, and ours.

Pickles will not do. They name an importable function without its code, and their bytes vary
with line numbers and with which objects happen to be shared.
"""

import hashlib
import sys
from collections import defaultdict
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from htlcheck.engine.anatomy import (
    PLAIN,
    Sources,
    imported_inside,
    is_covered,
    is_users_cache,
    members,
    parts,
    used_globals,
)
from htlcheck.engine.installation import installation

#: For each module, the digests of some of its members.
ModuleDigests = dict[str, dict[str, str]]

_UNORDERED = (dict, MappingProxyType, set, frozenset)


class _Summary(NamedTuple):
    """An object's digest, and the objects that this mentions by number and does not cover.

    Those are functions, classes and modules, and whatever closes a cycle. So one summary serves
    every workload that shares the object, wherever that workload enters the cycle.
    """

    digest: str
    mentioned: tuple[Any, ...] = ()


class Fingerprints:
    """Each object is read once, so an instance serves one run and sees no later edit."""

    def __init__(self) -> None:
        # The object is kept too, so that its id is not reused.
        self._summaries: dict[Any, tuple[Any, _Summary]] = {}
        self._of_members: dict[tuple[str, str], str] = {}

    def of(self, subject: Any) -> str:
        reached = self.reached(subject)
        numbers = {id(each): number for number, each in enumerate(reached)}
        summaries = map(self._summary, reached)
        graph = [(s.digest, [numbers[id(each)] for each in s.mentioned]) for s in summaries]
        return _hashed([installation(), graph])

    def reached(self, subject: Any) -> list[Any]:
        """The subject, and every function, class and module that it leads to."""
        modules = len(sys.modules)
        reached, seen = [subject], {id(subject)}
        for each in reached:
            for other in self._summary(each).mentioned:
                if id(other) not in seen:
                    seen.add(id(other))
                    reached.append(other)
        if len(sys.modules) == modules:
            return reached
        # An import on the way may have added members to a package that was already read.
        self._summaries.clear()
        return self.reached(subject)

    def of_modules(self, subject: Any, sent: set[str]) -> ModuleDigests:
        """Of all that a worker imports for itself, when the modules named in `sent` are sent."""
        names: dict[str, set[str]] = defaultdict(set)
        inside: set[str] = set()
        for each in self.reached(subject):
            if isinstance(each, ModuleType) and sys.modules.get(each.__name__) is each:
                names[each.__name__].update(members(each))
            elif isinstance(each, FunctionType | type) and _is_importable(each):
                names[each.__module__].add(each.__qualname__.partition(".")[0])
                if isinstance(each, FunctionType):
                    names[each.__module__].update(used_globals(each))
            if sent and isinstance(each, FunctionType):
                inside.update(imported_inside(each))
        return {
            module: {
                name: self.of_member(module, name)
                for name in sorted(names[module] & set(vars(sys.modules[module])))
            }
            for module in sorted(set(names) - (sent - inside) - {"__main__"})
            if not is_covered(sys.modules[module])
        }

    def of_member(self, module: str, name: str) -> str:
        if (module, name) not in self._of_members:
            self._of_members[module, name] = self.of(vars(sys.modules[module]).get(name))
        return self._of_members[module, name]

    def _summary(self, subject: Any) -> _Summary:
        if type(subject) in PLAIN:
            return _Summary(repr(subject))
        key = subject if isinstance(subject, Sources) else id(subject)
        if key not in self._summaries:
            self._summaries[key] = subject, _Summary("", (subject,))
            self._summaries[key] = subject, self._summarise(subject)
        return self._summaries[key][1]

    def _summarise(self, subject: Any) -> _Summary:
        if type(subject) is np.ndarray and not subject.dtype.hasobject:
            content = hashlib.sha256(subject.tobytes()).hexdigest()
            return _Summary(f"{subject.dtype}{subject.shape}{content}")
        summaries = [
            _Summary("", (part,))
            if isinstance(part, FunctionType | type | ModuleType) or is_users_cache(part)
            else self._summary(part)
            for part in parts(subject)
        ]
        if type(subject) in _UNORDERED:
            summaries.sort(key=_in_any_process)
        mentioned = {id(each): each for summary in summaries for each in summary.mentioned}
        numbers = {key: number for number, key in enumerate(mentioned)}
        content_of_parts = [(s.digest, [numbers[id(m)] for m in s.mentioned]) for s in summaries]
        digest = _hashed([type(subject).__name__, content_of_parts])
        return _Summary(digest, tuple(mentioned.values()))


def _is_importable(definition: FunctionType | type) -> bool:
    """Any other is sent whole, or belongs to a member of a module that is itself compared."""
    module, path = sys.modules.get(definition.__module__), definition.__qualname__.split(".")
    return module is not None and path[0] in vars(module) and "<locals>" not in path


def _in_any_process(summary: _Summary) -> tuple[str, list[str]]:
    return summary.digest, [getattr(each, "__qualname__", "") for each in summary.mentioned]


def _hashed(content: list[Any]) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()
