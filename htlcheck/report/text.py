"""Keeping users' text as text in file names, CSV and HTML, and writing numbers."""

import re
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from htlcheck.report.symbols import SUBSCRIPTED

_MATH_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "form", "width", "accent"}


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:80] or "item"


def csv_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe stops that."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def subscripted(text: str) -> Markup:
    typeset = SUBSCRIPTED.sub(lambda m: f"<i>{m[0][0]}</i><sub>{m[0][2:]}</sub>", str(escape(text)))
    return Markup(re.sub(r"</sub>\^([-−]?[\d.]*\w)\b", r"</sub><sup>\1</sup>", typeset))


def mathml(latex: str) -> Markup:
    """Browsers typeset MathML themselves, so the page needs no script. Bad LaTeX stays text."""
    try:
        element = convert_to_element(latex, display="block")
    except Exception:
        return Markup("<code>{}</code>").format(latex)
    for node in element.iter():
        node.attrib = {key: value for key, value in node.items() if key in _MATH_ATTRIBUTES}
        if node.text in ("|", "&#x0007C;"):
            # Browsers space a bar as a relation, and here it is an absolute value.
            node.attrib.update(lspace="0", rspace="0")
    # The converter writes symbols as character references, which serialising escapes again.
    return Markup(re.sub(r"&amp;(#x[0-9A-Fa-f]+;)", r"&\1", tostring(element, encoding="unicode")))


def number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}".replace("-", "−")


def interval(pair: Any, digits: int = 3) -> str:
    return "–" if pair is None else f"[{number(pair[0], digits)}, {number(pair[1], digits)}]"


def significant(value: float) -> str:
    return f"{value:.3g}".replace("-", "−")


def significant_interval(pair: Any) -> str:
    return "–" if pair is None else f"[{significant(pair[0])}, {significant(pair[1])}]"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count} {one if count == 1 else several or one + 's'}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
