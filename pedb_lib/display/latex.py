"""A table in LaTeX that fits its column or page. It needs the packages booktabs and graphicx."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

Cell = list[str]  # its main line, then smaller ones
Row = list[Cell]  # a row with fewer cells than the header is a heading, which spans the table

LONGEST_LINE = 40  # characters; a column of longer text wraps
PAGE_LINES = 44  # that leave room for a caption
PAGE_WIDTH = 76  # characters in a line of a plain article
COLUMN_WIDTH = 62  # characters that one of two columns holds at a legible size
LINES_UNDER_HEADING = 5  # a heading goes to the next page unless this many more lines fit

_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': "''",
    "±": r"$\pm$",
    "−": "$-$",
    "≈": r"$\approx$",
    "α": r"$\alpha$",
    "λ": r"$\lambda$",
    "ρ": r"$\rho$",
}
_TRANSLATION = str.maketrans(_ESCAPES)


class _Column(NamedTuple):
    alignment: str  # "l" or "r"
    share: float | None = None  # of the line's width, if its text wraps


def latex_table(header: Row, body: list[Row], numeric: Sequence[bool], caption: str, label: str) -> str:
    """Return the LaTeX source of a table, with the label `tab:LABEL`.

    `numeric` says for each column whether it is aligned to the right. A wide table spans both columns of a page, and a
    long one is set as several.
    """
    full_rows = [row for row in (header, *body) if len(row) == len(header)]
    widths = [max(len(line) for cell in cells for line in cell) for cells in zip(*full_rows, strict=True)]
    columns = _columns(widths, numeric)
    alignments = "".join(column.alignment for column in columns)
    environment = "table*" if sum(widths) > COLUMN_WIDTH else "table"

    lines = []
    for number, page in enumerate(_pages(body, columns)):
        if number == 0:
            caption_line = rf"\caption{{{_escape(caption)}}}\label{{tab:{label}}}"
        else:
            caption_line = rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}"
        lines += [
            rf"\begin{{{environment}}}",
            r"% needs \usepackage{booktabs,graphicx}",
            r"\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            _row(header, columns),
            r"\midrule",
            *(_row(row, columns) for row in page),
            r"\bottomrule",
            r"\end{tabular}}",
            caption_line,
            rf"\end{{{environment}}}",
            "",
        ]
    return "\n".join(lines)


def _columns(widths: Sequence[int], numeric: Sequence[bool]) -> list[_Column]:
    """Lay out the columns. Those that wrap share 60% of the line, but a first column that wraps alone gets 30%."""
    wrapping = sum(width > LONGEST_LINE for width in widths)
    first_wraps_alone = wrapping == 1 and widths[0] > LONGEST_LINE
    columns = []
    for width, is_number in zip(widths, numeric, strict=True):
        if width > LONGEST_LINE:
            columns.append(_Column("l", 0.3 if first_wraps_alone else 0.6 / wrapping))
        else:
            columns.append(_Column("r" if is_number else "l"))
    return columns


def _pages(body: list[Row], columns: Sequence[_Column]) -> list[list[Row]]:
    """Divide the rows among pages, since a table cannot break across them. A new page repeats the current heading."""
    pages: list[list[Row]] = [[]]
    heading: Row | None = None
    used = 0
    for row in body:
        is_heading = len(row) < len(columns)
        height = 1 if is_heading else max(map(_height, row, columns))
        needed = height + LINES_UNDER_HEADING if is_heading else height
        if pages[-1] and used + needed > PAGE_LINES:
            pages.append([heading] if heading and not is_heading else [])
            used = 0
        pages[-1].append(row)
        used += height
        if is_heading:
            heading = row
    return pages


def _height(cell: Cell, column: _Column) -> int:
    if column.share is None:
        return len(cell)
    return sum(len(textwrap.wrap(line, int(column.share * PAGE_WIDTH))) for line in cell)


def _row(row: Row, columns: Sequence[_Column]) -> str:
    if len(row) < len(columns):
        return rf"\multicolumn{{{len(columns)}}}{{l}}{{\textbf{{{_escape(row[0][0])}}}}} \\"
    return " & ".join(map(_cell, row, columns)) + r" \\"


def _cell(cell: Cell, column: _Column) -> str:
    main, *smaller = map(_escape, cell)
    stacked = r" \\ ".join([main, *(rf"{{\scriptsize {line}}}" for line in smaller)])
    if column.share is not None:
        return rf"\parbox[t]{{{column.share:.2f}\linewidth}}{{\raggedright {stacked}\strut}}"
    if smaller:
        return rf"\begin{{tabular}}[t]{{@{{}}{column.alignment}@{{}}}}{stacked}\end{{tabular}}"
    return stacked


def _escape(plain: str) -> str:
    return plain.translate(_TRANSLATION)
