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

_LINE, _NARROWEST = 80, 7
"""The characters of a compact table that fill 5.5 inches, and the fewest that names get."""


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
        lines = [r"{\small\setlength{\tabcolsep}{3pt}%", *lines[:-1], lines[-1] + "}"]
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


def _row(cells: Sequence[Any], width: int | None) -> str:
    if isinstance(cells[0], Heading):
        heading = rf"\multicolumn{{{len(cells)}}}{{@{{}}l}}{{\emph{{{escape(cells[0])}}}}}"
        return f"\\midrule\n{heading} \\\\"
    texts = [_stacked(c) if isinstance(c, Estimate) else escape(cell_text(c)) for c in cells]
    if width and len(lines := textwrap.wrap(_printable(cell_text(cells[0])), width)) > 1:
        texts[0] = _lines([escape(line) for line in lines], "l")
    is_stacked = any(isinstance(cell, Estimate) and cell.spread for cell in cells)
    return " & ".join(texts) + r" \\" + r" \addlinespace[2pt]" * is_stacked


def _stacked(cell: Estimate) -> str:
    value = escape(cell.value.replace("-", "−"))
    value = rf"\textbf{{\boldmath {value}}}" if cell.best else value
    # Thin spaces, and dashes, which are shorter than minus signs.
    spread = escape(cell.spread.replace(" ", "\u2009").replace("-", "–"))
    return _lines([value, r"\scriptsize " + spread], "c") if spread else value


def _lines(lines: list[str], alignment: str) -> str:
    stacked = r"\\[-2pt]".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _name_width(table: pd.DataFrame) -> int:
    """Return the characters that the figures leave for the names, even if those are capitals."""

    def width(cell: Any) -> int:
        if isinstance(cell, Estimate):
            return max(len(cell.value), len(cell.spread) * 3 // 4)  # which is set smaller
        return len(cell_text(cell))

    taken = sum(max(map(width, [name, *cells])) + 1 for name, cells in table.iloc[:, 1:].items())
    return max(_NARROWEST, (_LINE - taken) * 3 // 4)
