"""A table in LaTeX that fits its column or page. It needs the packages booktabs and graphicx."""

import re
from collections.abc import Sequence

Cell = list[str]  # its main line, then smaller ones

_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "−": "$-$"}
_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "≈": r"$\approx$", "[": "{[}", "]": "{]}"}
_SIGNS |= {"*": "{*}", '"': "''", "α": r"$\alpha$", "λ": r"$\lambda$", "ρ": r"$\rho$"}
LONGEST_LINE = 40  # characters; a column of longer text wraps
PAGE_LINES = 44  # that leave room for a caption
COLUMN_WIDTH = 62  # characters that one of two columns holds at a legible size


def latex_table(header: list[Cell], body: list[list[Cell]], numeric: Sequence[bool], caption: str, label: str) -> str:
    full = [cells for cells in (header, *body) if len(cells) == len(header)]  # a shorter row is a heading
    widths = [max(len(line) for cell in column for line in cell) for column in zip(*full, strict=True)]
    wraps = [width > LONGEST_LINE for width in widths]
    wrapped = rf"p{{{0.6 / max(1, sum(wraps)) if sum(wraps) > 1 or widths[0] <= LONGEST_LINE else 0.3:.2f}\linewidth}}"
    columns = [wrapped if wrap else "r" if is_number else "l" for wrap, is_number in zip(wraps, numeric, strict=True)]

    def line(cells: list[Cell]) -> str:
        if len(cells) < len(header):
            return rf"\multicolumn{{{len(header)}}}{{l}}{{\textbf{{{_text(cells[0][0])}}}}} \\"
        return " & ".join(map(_cell, cells, columns)) + r" \\"

    place, lines = "table*" if sum(widths) > COLUMN_WIDTH else "table", []
    for number, rows in enumerate(_pages(body, len(header))):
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


def _pages(body: list[list[Cell]], columns: int) -> list[list[list[Cell]]]:
    """A table cannot break across pages, so a long one is set as several, each under its heading."""
    pages: list[list[list[Cell]]] = [[]]
    used, heading = 0, list[list[Cell]]()
    for cells in body:
        is_heading = len(cells) < columns
        height = max(sum(1 + len(line) // LONGEST_LINE for line in cell) for cell in cells)
        if pages[-1] and used + height + 5 * is_heading > PAGE_LINES:
            pages.append([] if is_heading else list(heading))
            used = 0
        pages[-1].append(cells)
        used, heading = used + height, [cells] if is_heading else heading
    return pages


def _text(plain: str) -> str:
    return re.sub(
        f"[{re.escape(''.join(_SIGNS))}&%$#_{{}}]", lambda found: _SIGNS.get(found[0], "\\" + found[0]), plain
    )


def _cell(lines: Cell, column: str) -> str:
    parts = [_text(lines[0]), *(rf"{{\scriptsize {_text(small)}}}" for small in lines[1:])]
    if len(parts) == 1 or column.startswith("p"):
        return r" \newline ".join(parts)
    stacked = r" \\ ".join(parts)
    return rf"\begin{{tabular}}[t]{{@{{}}{column}@{{}}}}{stacked}\end{{tabular}}"
