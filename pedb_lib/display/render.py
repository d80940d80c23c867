"""A table's cells as HTML, with links to the same table as CSV and LaTeX."""

from collections.abc import Sequence
from html import escape

import pandas as pd

from pedb_lib.display.latex import Row, latex_table
from pedb_lib.display.shown import Shown, csv_text, download_links, file_stem


def render(header: Row, body: list[Row], numeric: Sequence[bool], data: pd.DataFrame, name: str, caption: str) -> Shown:
    """Show a table whose cells are already text.

    Args:
        header: A cell for each column. A cell is a list of lines, of which all but the first are set smaller.
        body: The rows. One with fewer cells than the header is a heading. With no rows, the table reads "not run".
        numeric: For each column, whether it is aligned to the right.
        data: The numbers behind the table, for its CSV file.
        name: What its files are named after: `tables/NAME.csv` and `tables/NAME.tex`.
        caption: The text under the table.
    """
    body = body or [[["not run"]]]
    stem = file_stem(name)
    files = {
        f"tables/{stem}.csv": csv_text(data, "%.6g"),
        f"tables/{stem}.tex": latex_table(header, body, numeric, caption, stem),
    }
    head = _html_row(header, numeric, "th")
    rows = "".join(_html_row(row, numeric, "td") for row in body)
    html = (
        f'<figure><div class="scroll"><table><thead>{head}</thead><tbody>{rows}</tbody></table></div>'
        f"<figcaption>{escape(caption)} {download_links(files)}</figcaption></figure>"
    )
    return Shown(html, files)


def _html_row(row: Row, numeric: Sequence[bool], tag: str) -> str:
    if len(row) < len(numeric):
        heading = f"<span>{escape(row[0][0])}</span>"  # which can stay in sight while the table scrolls
        return f'<tr class="group"><th colspan="{len(numeric)}" style="text-align:left">{heading}</th></tr>'
    cells = []
    for (main, *rest), is_number in zip(row, numeric, strict=True):
        smaller = "".join(f"<br><small>{escape(line)}</small>" for line in rest)
        side = "right" if is_number else "left"
        cells.append(f'<{tag} style="text-align:{side}">{escape(main)}{smaller}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>"
