"""A table in LaTeX that fits its column or page. It needs the packages booktabs and graphicx."""

import re
import textwrap
from collections.abc import Sequence

Cell = list[str]  # its main line, then smaller ones

_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "−": "$-$"}
_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "≈": r"$\approx$", "[": "{[}", "]": "{]}"}
_SIGNS |= {"*": "{*}", '"': "''", "α": r"$\alpha$", "λ": r"$\lambda$", "ρ": r"$\rho$"}
LONGEST_LINE = 40  # characters; a column of longer text wraps
PAGE_LINES = 44  # that leave room for a caption
PAGE_WIDTH = 76  # characters in a line of a plain article
COLUMN_WIDTH = 62  # characters that one of two columns holds at a legible size


def latex_table(header: list[Cell], body: list[list[Cell]], numeric: Sequence[bool], caption: str, label: str) -> str:
    full = [cells for cells in (header, *body) if len(cells) == len(header)]  # a shorter row is a heading
    widths = [max(len(line) for cell in column for line in cell) for column in zip(*full, strict=True)]
    wraps = [width > LONGEST_LINE for width in widths]
    share = 0.6 / max(1, sum(wraps)) if sum(wraps) > 1 or widths[0] <= LONGEST_LINE else 0.3
    shares = [share if wrap else None for wrap in wraps]  # of the line's width
    columns = ["r" if is_number and not wrap else "l" for wrap, is_number in zip(wraps, numeric, strict=True)]

    def line(cells: list[Cell]) -> str:
        if len(cells) < len(header):
            return rf"\multicolumn{{{len(header)}}}{{l}}{{\textbf{{{_text(cells[0][0])}}}}} \\"
        return " & ".join(map(_cell, cells, columns, shares)) + r" \\"

    place, lines = "table*" if sum(widths) > COLUMN_WIDTH else "table", []
    for number, rows in enumerate(_pages(body, shares)):
        lines += [rf"\begin{{{place}}}", r"% needs \usepackage{booktabs,graphicx}", r"\centering\small"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{''.join(columns)}}}", r"\toprule", line(header), r"\midrule", *map(line, rows)]
        ending = (
            rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}"
            if number
            else rf"\caption{{{_text(caption)}}}\label{{tab:{label}}}"
        )
        lines += [r"\bottomrule", r"\end{tabular}}", ending, rf"\end{{{place}}}", ""]
    return "\n".join(lines)


def _pages(body: list[list[Cell]], shares: list[float | None]) -> list[list[list[Cell]]]:
    """A table cannot break across pages, so a long one is set as several, each under its heading."""
    pages: list[list[list[Cell]]] = [[]]
    used, heading = 0, list[list[Cell]]()
    for cells in body:
        is_heading = len(cells) < len(shares)
        height = 1 if is_heading else max(map(_height, cells, shares))
        if pages[-1] and used + height + 5 * is_heading > PAGE_LINES:
            pages.append([] if is_heading else list(heading))
            used = 0
        pages[-1].append(cells)
        used, heading = used + height, [cells] if is_heading else heading
    return pages


def _height(lines: Cell, share: float | None) -> int:
    return sum(len(textwrap.wrap(line, int(share * PAGE_WIDTH))) for line in lines) if share else len(lines)


def _text(plain: str) -> str:
    return re.sub(
        f"[{re.escape(''.join(_SIGNS))}&%$#_{{}}]", lambda found: _SIGNS.get(found[0], "\\" + found[0]), plain
    )


def _cell(lines: Cell, column: str, share: float | None) -> str:
    parts = [_text(lines[0]), *(rf"{{\scriptsize {_text(small)}}}" for small in lines[1:])]
    stacked = r" \\ ".join(parts)
    if share:
        return rf"\parbox[t]{{{share:.2f}\linewidth}}{{\raggedright {stacked}\strut}}"
    return rf"\begin{{tabular}}[t]{{@{{}}{column}@{{}}}}{stacked}\end{{tabular}}" if lines[1:] else stacked
