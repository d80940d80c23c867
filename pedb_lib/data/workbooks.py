"""Read Excel's workbooks, and the escapes that they leave in whatever is exported from them."""

import io
from pathlib import Path

from pedb_lib.data.text import open_bytes
from pedb_lib.errors import PedbError

WORKBOOKS = (".xlsx", ".xlsm")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Return every row of each sheet, by the sheet's name. Every cell is text, and a formula gives its saved value."""
    import pandas as pd

    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        sheets = pd.read_excel(content, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    except Exception as error:  # a damaged workbook raises whatever its zip or XML reader does
        raise PedbError(f"Cannot read {path} as a workbook ({error}). Save it as .xlsx, with no password.") from error
    return {name: sheet.fillna("").to_numpy().tolist() for name, sheet in sheets.items()}


def unescaped(cell: str) -> str:
    """Return a cell's text with each escape, such as `_x000D_`, as its character. A line break is a line feed."""
    if "_x" not in cell:
        return cell
    from openpyxl.utils.escape import unescape

    # An emoji is escaped as its two halves, which UTF-16 joins.
    text = unescape(cell).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
