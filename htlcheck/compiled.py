"""Numba's compiler, with a cache that is optional and never stale."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.extending import is_jitted


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, with NumPy's rules for division by zero.

    A compiled function may use the compiled functions and named tuples that its module imports
    by name. A constant from another module must come as an argument, or it would stay cached.
    Pass it `np.intp(0)` or `np.True_`: Numba compiles a callee anew for each plain literal.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        # Numba watches only the function's own file, but it also files its cache by name.
        function.__qualname__ += "_" + _digest_of_imports(function)
        try:
            return njit(cache=True, error_model="numpy", **options)(function)
        except RuntimeError:
            # No folder is writable, so each process compiles for itself.
            return njit(error_model="numpy", **options)(function)

    return decorate


def _digest_of_imports(function: Callable[..., Any]) -> str:
    """The source of the modules whose code or layout can be compiled into this function."""
    names = function.__globals__.values()
    modules = {each.__module__ for each in names if is_jitted(each) or hasattr(each, "_fields")}
    sources = [inspect.getsource(sys.modules[name]) for name in sorted(modules)]
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:12]
