"""Tables as LaTeX that pdflatex compiles with only `booktabs`, whatever the names in them."""

import logging
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ail.analysis.cells import Estimate, Heading, cell_text

log = logging.getLogger(__name__)

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu "
    "µmu νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma "
    "ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SYMBOLS = "±pm ×times ·cdot ≤le ≥ge ≠ne ≈approx ∞infty →to ←gets ∇nabla ℓell †dagger ∗ast"
_SPELLINGS = {
    **{character: "\\" + character for character in "&%#_{}"},
    "$": r"{\char36}",  # \$ is a bitmap where only the basic fonts are installed
    **{entry[0]: f"$\\{entry[1:]}$" for entry in f"{_GREEK} {_SYMBOLS}".split()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **{raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{lowered: f"$_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{letter: letter for letter in "ßæÆœŒøØłŁı–—‘’“”…"},  # LaTeX reads these from UTF-8
    "−": "$-$",
    "\u2009": r"\,",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': r'\texttt{"}',
    "[": "{[}",  # after the end of a row, LaTeX would take it for an argument
    "*": "{*}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
                    "`'^~=u.\"rHvc", strict=True))  # fmt: skip

_PAGE, _PADDING, _NARROWEST = 397, 3, 50  # in points; a page's text is 5.5 inches wide
_FIGURE_SIZE, _SPREAD_SIZE = 9.25, 8.0
"""The points in an em of Computer Modern at \\small and at \\scriptsize."""
_EMS = {
    **dict.fromkeys("fijl.,:;![]'", 0.3),
    **dict.fromkeys(" -()rst", 0.39),
    **dict.fromkeys("0123456789aceogz–", 0.5),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys("MW", 1.03),
    "\u2009": 0.17,
}
"""About how wide characters are. Any other is taken to be as wide as a capital."""


def to_latex(table: pd.DataFrame) -> str:
    """Return a `tabular` for the booktabs package.

    A table from `paper_table` is set small, with each spread under its figure and long names
    wrapped, so that five tasks fit a page's 5.5 inches.
    """
    rows = list(table.itertuples(index=False))
    compact = any(isinstance(cell, Estimate) for row in rows for cell in row)
    alignment = "l" + "r" * (len(table.columns) - 1)
    width = _name_width(table) if compact else None
    if compact:
        alignment = f"@{{}}l{'c' * (len(table.columns) - 1)}@{{}}"
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(escape(cell_text(name)) for name in table.columns) + r" \\",
        *[r"\midrule"] * (not rows or not isinstance(rows[0][0], Heading)),
        *(_row(row, width) for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if compact:
        lines = [
            rf"{{\small\setlength{{\tabcolsep}}{{{_PADDING}pt}}%",
            *lines[:-1],
            lines[-1] + "}",
        ]
    if caption := table.attrs.get("caption"):
        lines.insert(0, "% " + " ".join(caption.split()))
    return "\n".join([*lines, ""])


def escape(text: str) -> str:
    """Return LaTeX that prints `text`. A character that its fonts lack becomes its code."""
    spelt = "".join(_spelling(character) or "" for character in _printable(text))
    return re.sub("-(?=-)", "-{}", spelt)  # or two hyphens would be one dash


def _printable(text: str) -> str:
    text = unicodedata.normalize("NFC", re.sub(r"[^\S\u2009]", " ", text))
    codes = {ord(c): f"(U+{ord(c):04X})" for c in text if not _spelling(c)}
    for number, code in codes.items():
        log.warning("pdflatex cannot print %r, so the table has %s instead.", chr(number), code)
    return text.translate(codes)


def _spelling(character: str) -> str | None:
    if character in _SPELLINGS or (character.isascii() and character.isprintable()):
        return _SPELLINGS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return None


def _row(cells: Sequence[Any], width: float | None) -> str:
    if isinstance(cells[0], Heading):
        heading = rf"\multicolumn{{{len(cells)}}}{{@{{}}l}}{{\emph{{{escape(cells[0])}}}}}"
        return f"\\midrule\n{heading} \\\\"
    texts = [_stacked(c) if isinstance(c, Estimate) else escape(cell_text(c)) for c in cells]
    name = _printable(cell_text(cells[0]))
    if width and _width(name) > width:
        wrappings = (textwrap.wrap(name, length) for length in range(len(name), 0, -1))
        lines = next(lines for lines in wrappings if all(_width(line) <= width for line in lines))
        texts[0] = _lines([escape(line) for line in lines], "l")
    is_stacked = any(isinstance(cell, Estimate) and cell.spread for cell in cells)
    return " & ".join(texts) + r" \\" + r" \addlinespace[2pt]" * is_stacked


def _stacked(cell: Estimate) -> str:
    value = escape(cell.value.replace("-", "−"))
    value = rf"\textbf{{\boldmath {value}}}" if cell.best else value
    return _lines([value, r"\scriptsize " + escape(_tight(cell))], "c") if cell.spread else value


def _tight(cell: Estimate) -> str:
    """Return a spread with thin spaces, and with dashes, which are shorter than minus signs."""
    return cell.spread.replace(" ", "\u2009").replace("-", "–")


def _lines(lines: list[str], alignment: str) -> str:
    stacked = r"\\[-2pt]".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _name_width(table: pd.DataFrame) -> float:
    """Return the points that the figures leave for the names."""

    def width(cell: Any) -> float:
        if not isinstance(cell, Estimate):
            return _width(cell_text(cell))
        value = _width(cell.value.replace("-", "−")) * (1.15 if cell.best else 1)
        return max(value, _width(_tight(cell), _SPREAD_SIZE))

    columns = [[name, *cells] for name, cells in table.iloc[:, 1:].items()]
    return max(_NARROWEST, _PAGE - sum(max(map(width, cells)) + 2 * _PADDING for cells in columns))


def _width(text: str, size: float = _FIGURE_SIZE) -> float:
    return size * sum(_EMS.get(character, 0.8) for character in text)
