"""Text and ticks on Matplotlib's axes."""

import math
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from htlcheck.report.symbols import SUBSCRIPTED, latex_symbol

#: For an axis whose ends have at least this ratio, where the ticks go within a decade.
LOG_TICKS = ((100, (1,)), (12, (1, 2, 5)), (2.5, (1, 2, 3, 5, 7)))
MOST_TICKS = 6
#: The fonts for mathematics end about here.
LAST_MATH_CHARACTER = "\u22ff"


def typeset(text: str, width: int = 52) -> str:
    """The papers' symbols get their subscripts, and nothing else is read as mathematics."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    wrapped = textwrap.fill(printable, width, max_lines=3, placeholder="…")
    if "$" in text or "\\" in text or max(text, default="") > LAST_MATH_CHARACTER:
        return wrapped.replace("$", r"\$")
    return SUBSCRIPTED.sub(lambda found: latex_symbol(found[0]), wrapped)


def _labelled(value: float, low: float, high: float) -> str:
    """All ticks between `low` and `high` are written alike: plainly, or as powers of ten."""
    if low >= 5e-5 and high < 1e5:
        return f"{value:g}"
    mantissa, exponent = f"{value:.3e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):g}{{\cdot}}"
    return f"${factor}10^{{{int(exponent)}}}$"


def size_labels(sizes: Sequence[float]) -> list[str]:
    if max(sizes) > 1000 and all(n > 0 and math.log2(n).is_integer() for n in sizes):
        return [f"$2^{{{math.log2(n):.0f}}}$" for n in sizes]
    return [_labelled(float(f"{n:.3g}") if n % 1 else n, min(sizes), max(sizes)) for n in sizes]


def tick_logarithmically(axis: Axis, sizes: Sequence[float] = ()) -> None:
    """At the sizes, if their labels are short and the sizes far enough apart."""
    axis.set_minor_locator(NullLocator())
    low, high = sorted(axis.get_view_interval())
    ticks = list(sizes[:: 1 + (len(sizes) - 1) // MOST_TICKS]) if sizes else []
    gaps = [math.log(n / m) for m, n in pairwise(ticks)]
    if ticks and min(gaps, default=math.inf) > 0.12 * math.log(high / low):
        labels = size_labels(ticks)
        if not any("cdot" in label for label in labels):
            axis.set_ticks(ticks, labels)
            return
    subs = next((each for ratio, each in LOG_TICKS if high / low >= ratio), None)
    axis.set_major_locator(LogLocator(subs=subs, numticks=8) if subs else MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _labelled(value, low, high)))
