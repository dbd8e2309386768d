"""Symbols where the output cannot hold them as they are: on a plain console, and in pdfLaTeX."""

import codecs
import re
import unicodedata
from functools import cache

from anyascii import anyascii

#: The papers' symbols that have a subscript. Any other underscore is the user's own.
SUBSCRIPTED = re.compile(r"(?<![A-Za-z_])([nf]_(?:ta|so)|n_val|c_i|Δ_Y|L_[aα])\b")
#: The name of an error handler for `str.encode` that spells out what it cannot encode.
SPELL_OUT = "htlcheck-spell-out"

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "
            "tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)
_SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "0123456789+-n", strict=True))
_SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
_SPELLED = {**_GREEK, "±": "+/-", "√": "sqrt", "·": "*", "‖": "||", "≠": "!=", "≈": "~", "∞": "inf"}

# Only what LaTeX's kernel defines, so that a table needs no package for its text.
_MATH = {
    **{letter: f"\\{name}" for letter, name in _GREEK.items()},
    **{char: f"{{}}^{{{plain}}}" for char, plain in _SUPERSCRIPTS.items()},
    **{char: f"{{}}_{{{plain}}}" for char, plain in _SUBSCRIPTS.items()},
    **{
        pair[0]: f"\\{pair[1:]}"
        for pair in re.findall(
            r"\S+",
            "±pm ×times ÷div ·cdot ≤leq ≥geq ≠neq ≈approx ∼sim ∝propto ≪ll ≫gg ∞infty √surd ∈in "
            "⊂subset →to ←leftarrow ∂partial ∇nabla ∑Sigma ℓell µmu ‖| ⟨langle ⟩rangle ⪯preceq",
        )
    },
    **{char: char for char in "<>|"},
    "−": "-",
    "′": "{}'",
    "°": r"{}^\circ",
    "½": r"\frac{1}{2}",
    "𝒢": r"\mathcal{G}",
}
_TEXT = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "–": "--",
    "—": "---",
    "§": r"\S{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030c\u0327", "`'^~=.\"rvc", strict=True)
)
_OVER_GREEK = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot"}
#: A character with its accents.
LETTER = re.compile(".[\u0300-\u036f]*", re.DOTALL)


@cache
def latex_character(char: str) -> str:
    """One of `LETTER`. What has no command of its own is transliterated."""
    if char in _MATH:
        return f"${_MATH[char]}$"
    if char in _TEXT:
        return _TEXT[char]
    if char.isspace() or char.isascii():
        return char if char.isprintable() else " "
    parts = unicodedata.normalize("NFD", char)
    if parts[0] in _GREEK and parts[1:] in _OVER_GREEK:
        return f"$\\{_OVER_GREEK[parts[1:]]}{{{_MATH[parts[0]]}}}$"
    if parts[0].isascii() and parts[0].isalnum() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return "".join(map(latex_character, char if char[1:] else _in_ascii(char)))


def latex_symbol(symbol: str) -> str:
    """One of `SUBSCRIPTED`, for pdfLaTeX and for Matplotlib."""
    base, below = (_MATH.get(part, part) for part in symbol.split("_"))
    return rf"${base}_{{\mathrm{{{below}}}}}$" if symbol[3:] else f"${base}_{{{below}}}$"


def encodable(text: str, encoding: str) -> str:
    return text.encode(encoding, SPELL_OUT).decode(encoding)


def _in_ascii(char: str) -> str:
    return anyascii(char) or ("" if unicodedata.combining(char) else "?")


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char, before = error.object[error.start], error.object[: error.start][-1:]
    if char in _SUPERSCRIPTS:
        caret = "" if before in _SUPERSCRIPTS else "^"
        return caret + _SUPERSCRIPTS[char], error.start + 1
    return _SPELLED.get(char) or _in_ascii(char), error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)
