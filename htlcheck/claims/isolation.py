"""Hypothesis without its side effects. It has no public setting for either of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import configuration
from hypothesis.internal.conjecture import providers

NO_CONSTANTS = SimpleNamespace(set_for_type=lambda _: ())


@contextmanager
def isolated_hypothesis() -> Iterator[None]:
    """Keep its caches out of the working folder, and its draws independent of what is imported.

    It would otherwise mix in the constants that it finds in the source of loaded modules.
    """
    with (
        TemporaryDirectory() as scratch,
        patch.object(configuration, "__hypothesis_home_directory", Path(scratch), create=True),
        patch.object(providers, "_get_local_constants", lambda: NO_CONSTANTS, create=True),
        patch.object(providers, "CONSTANTS_CACHE", {}, create=True),
    ):
        yield
