"""Running workloads: only the cells that the store lacks, each stored as it finishes.

A fingerprint can miss a difference, so it only proposes which rows to use. Workloads of one run
share rows if their pickles are equal too, since the pickle is what runs. Stored rows are probed
before their reuse: a few are computed again and compared.
"""

import hashlib
import math
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from htlcheck.engine.dispatch import Dispatcher
from htlcheck.engine.executors import DaskExecutor, LocalExecutor
from htlcheck.engine.fingerprint import Fingerprints
from htlcheck.engine.store import Store
from htlcheck.engine.worker import pickled
from htlcheck.engine.workload import Cell, Row, Workload, agree
from htlcheck.errors import listed

#: Called with the work done and the work in all, in the same arbitrary unit.
Progress = Callable[[float, float], None]

CHANGED = (
    "The stored replicates of {} were computed again, because one of them now gives another "
    "result. A data file, an environment variable or other state that the code reads has changed."
)
IRREPRODUCIBLE = (
    "The code of {} is not reproducible from its seed: one replicate gave two results, so the "
    "stored ones were computed again. Draw all randomness from the generator that is passed in, "
    "and keep no state from one call to the next."
)
FAILING = (
    "The stored replicates of {} were not reused, because one of them now fails. They stay in "
    "the store until new ones replace them."
)
KEPT_HERE = "{} ran in this process alone, without workers, because {}."

#: Enough cells, if their values have many digits that no change would leave alone.
FINE_CELLS = 2
#: Enough cells of any kind. A count or a 0/1 outcome often survives a change.
COARSE_CELLS = 48


class Runner:
    """One run's use of a store and of workers."""

    def __init__(
        self, store: Store, executor: LocalExecutor | DaskExecutor, progress: Progress | None = None
    ) -> None:
        self.store, self.progress = store, progress
        self.computed = self.reused = 0
        #: What the user should know about this run. It is no part of the results.
        self.notes: list[str] = []
        self._fingerprints = Fingerprints()
        self._dispatcher = Dispatcher(executor, self._fingerprints)
        #: By key, the rows that this run may use.
        self._rows: dict[str, dict[Cell, Row]] = {}
        #: By fingerprint, the digests of the different pickles that have it.
        self._variants: dict[str, list[str]] = defaultdict(list)
        #: By id, each identity and its key. Holding the object keeps its id from being reused.
        self._keys: dict[int, tuple[Any, str]] = {}
        #: The keys whose stored rows give way to the first new one.
        self._stale: set[str] = set()

    def collect(self, workloads: list[Workload]) -> list[list[Row]]:
        """Each workload's rows, in the order of its cells.

        A cell that fails is not stored. The next run tries it with the same seed, not a new draw.
        """
        keyed = [(self._key(workload), workload) for workload in workloads]
        self._load([(key, workload) for key, workload in keyed if key not in self._rows])
        planned: dict[str, set[Cell]] = {key: set(self._rows[key]) for key, _ in keyed}
        missing = []
        for key, workload in keyed:
            cells = [cell for cell in workload.cells if cell not in planned[key]]
            is_new = workload.probed and cells and not planned[key]
            planned[key].update(cells)
            self.reused += len(workload.cells) - len(cells)
            missing.append(replace(workload, cells=cells, twice=cells[0] if is_new else None))
        self._compute([key for key, _ in keyed], missing)
        if here := self._dispatcher.kept_here:
            note = KEPT_HERE.format(listed(list(here)), next(iter(here.values())))
            if note not in self.notes:
                self.notes.append(note)
        return [[self._rows[key][cell] for cell in workload.cells] for key, workload in keyed]

    def _key(self, workload: Workload) -> str:
        identity = workload.measure if workload.identity is None else workload.identity
        if id(identity) not in self._keys:
            fingerprint, digest = self._fingerprints.of(identity), _pickle_digest(identity)
            variants = self._variants[fingerprint]
            if digest not in variants:
                variants.append(digest)
            # A comment changes the pickle of a user's code, so the probe vouches in its place.
            variant = variants.index(digest) if workload.probed else digest
            self._keys[id(identity)] = identity, f"{fingerprint}/{variant}"
        return self._keys[id(identity)][1]

    def _load(self, keyed: list[tuple[str, Workload]]) -> None:
        """Take the stored rows of keys that are new to this run, if they pass their probe."""
        for key in dict(keyed):
            stored = self.store.rows(key)
            self._rows[key] = {cell: row for cell, row in stored.items() if row.error is None}
        # Workloads that share a key may ask for different sizes, and each size is probed.
        probed = {
            (key, frozenset(cell.size for cell in workload.cells)): workload
            for key, workload in keyed
            if workload.probed and self._rows[key]
        }
        keys = [key for key, _ in probed]
        probes = [
            replace(workload, cells=probe_cells(workload, self._rows[key]))
            for (key, _), workload in probed.items()
        ]
        differing: dict[str, tuple[Workload, Row]] = {}
        for position, rows in self._dispatcher.compute(probes):
            for row in rows:
                if not agree(row, self._rows[keys[position]][row.cell]):
                    differing.setdefault(keys[position], (probes[position], row))
        firsts, findings = list(differing.values()), defaultdict(list)
        repeats = [replace(probe, cells=[row.cell]) for probe, row in firsts]
        for position, (again,) in sorted(self._dispatcher.compute(repeats)):
            finding = CHANGED if agree(again, firsts[position][1]) else IRREPRODUCIBLE
            findings[FAILING if again.error else finding].append(repeats[position].id)
        self.notes += [finding.format(listed(sorted(ids))) for finding, ids in findings.items()]
        # Rows that cannot be probed go too, or a later probe would take new rows as their proof.
        tried = {key for key, probe in zip(keys, probes, strict=True) if probe.cells}
        for key in differing.keys() | (set(keys) - tried):
            self._rows[key] = {}
            self._stale.add(key)

    def _compute(self, keys: list[str], workloads: list[Workload]) -> None:
        total, done = sum(w.seconds(cell.size) for w in workloads for cell in w.cells), 0.0
        batches = self._dispatcher.compute(workloads)
        try:
            for position, rows in batches:
                self._keep(keys[position], rows)
                done += sum(workloads[position].seconds(row.cell.size) for row in rows)
                if self.progress:
                    self.progress(done, total)
        except KeyboardInterrupt as interrupt:
            batches.throw(interrupt)  # The dispatcher adds what is under way, and raises it again.

    def _keep(self, key: str, rows: list[Row]) -> None:
        if succeeded := [row for row in rows if row.error is None]:
            self.store.add(key, succeeded, alone=key in self._stale)
            self._stale.discard(key)
        self._rows[key].update((row.cell, row) for row in rows)
        self.computed += len(rows)


def _pickle_digest(identity: Any) -> str:
    try:
        return hashlib.sha256(pickled(identity)).hexdigest()
    except Exception:  # It equals no other, and the error is reported when it is to run.
        return uuid.uuid4().hex


def probe_cells(workload: Workload, stored: dict[Cell, Row]) -> list[Cell]:
    """Some stored cells from the cheaper half of the sizes, and one from each other size."""
    sizes = Counter(cell.size for cell in stored)
    asked = sizes.keys() & {cell.size for cell in workload.cells}
    # A measure that is not its own identity may know only the sizes that it is asked for.
    knows_all = workload.identity is None or workload.identity is workload.measure
    usable = asked or (set(sizes) if knows_all else set())
    by_cost = sorted(usable, key=lambda size: (workload.seconds(size), size))
    cheap = by_cost[: math.ceil(len(by_cost) / 2)]
    ranked = []
    for size, cells in groupby(sorted(c for c in stored if c.size in cheap), lambda c: c.size):
        values = {cell: repr(stored[cell].values) for cell in islice(cells, 4 * COARSE_CELLS)}
        copies, seen = Counter(values.values()), Counter[str]()
        for turn, (cell, text) in enumerate(values.items()):
            is_fine = copies[text] == 1 and _has_many_digits(stored[cell].values)
            # Unlike values come first, and the sizes take turns.
            ranked.append((seen[text], turn, cheap.index(size), cell, is_fine))
            seen[text] += 1
    chosen, fine = [], 0
    for *_, cell, is_fine in sorted(ranked)[: min(COARSE_CELLS, max(FINE_CELLS, len(stored) // 4))]:
        chosen.append(cell)
        fine += is_fine
        if fine == FINE_CELLS:
            break
    # To probe a size's only cell, such as a search, would be to reuse nothing.
    others = {size for size in asked if sizes[size] > 1} - {cell.size for cell in chosen}
    return chosen + [min(cell for cell in stored if cell.size == size) for size in sorted(others)]


def _has_many_digits(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_many_digits, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and float(f"{value:.12g}") != value
