"""A harness that referees the theory of hypothesis transfer learning."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from htlcheck.api import *  # noqa: F403
else:
    # NumPy, scikit-learn and Numba take seconds to load, which `htlcheck --help` must not pay.
    def __getattr__(name: str) -> Any:
        if not name.startswith("_") and name.isidentifier() and find_spec(f"htlcheck.{name}"):
            return import_module(f"htlcheck.{name}")
        if name == "__all__" or not name.startswith("_"):
            api = import_module("htlcheck.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'htlcheck' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*import_module("htlcheck.api").__all__, "__version__"]
