"""Tables as HTML, with the same numbers as CSV and LaTeX."""

from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd

from pedb_lib.display.latex import Cell, latex_table
from pedb_lib.display.shown import Shown, csv_text, data_uri, file_stem
from pedb_lib.stats.comparison import FOR_SELECTING
from pedb_lib.study.scores import DIVERGED

_STARS = "The paper's stars: * significantly below the original model; ** also below prefix and prompt."


def table(frame: pd.DataFrame, name: str, caption: str = "", *, most_rows: int | None = None) -> Shown:
    """Any frame. A missing value reads "not run", and a text's later lines are set smaller.

    Rows past `most_rows` are in the CSV file only.
    """
    if frame.columns.empty:
        frame = pd.DataFrame(columns=["result"])
    if most_rows and len(frame) > most_rows:
        caption += f" These are the first {most_rows} rows of {len(frame):,}; the CSV file has all."
    columns = (_texts(column) for _, column in frame[:most_rows].items())
    body = [[text.split("\n") for text in row] for row in zip(*columns, strict=True)]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    return render([[str(column)] for column in frame.columns], body, numeric, frame, name, caption)


def results_table(results: pd.DataFrame, name: str, caption: str = "", *, intervals: bool = False) -> Shown:
    """The rows of `compare`: a line for each method, a column for each metric. `intervals` adds each score's own."""
    metrics = list(results.metric.unique())
    header = [["Method"], *(_heading(metric, results[results.metric == metric]) for metric in metrics)]
    body: list[list[Cell]] = []
    shared = _shared_reasons(results)
    for model, of_model in results.groupby("model", sort=False):
        body.append([[str(model)]])
        for label, rows in of_model.groupby("label", sort=False):
            cells = {row.metric: _result(row, intervals, row.metric not in shared) for row in rows.itertuples()}
            body.append([[str(label)], *(cells.get(metric, ["not run"]) for metric in metrics)])
    numeric = [False] + [True] * len(metrics)
    stars = _STARS if results.published_stars.isin(["*", "**"]).any() else ""
    caption = " ".join(filter(None, [caption, *shared.values(), _legend(results), stars]))
    data = results.drop(columns=["digits", "of", "role", *FOR_SELECTING], errors="ignore")
    return render(header, body, numeric, data, name, caption)


def accuracy_table(results: pd.DataFrame, name: str, caption: str = "") -> Shown:
    """The rows of `compare` for metrics named "BENCHMARK: PART", which are too many to be columns. A line for each."""
    columns = list(dict.fromkeys(zip(results.model, results.label, strict=True)))
    header = [["Test"], ["Items"], *([label, model] for model, label in columns)]
    body: list[list[Cell]] = []
    for benchmark, of_benchmark in results.groupby(
        results.metric.map(lambda name: name.partition(": ")[0]), sort=False
    ):
        body.append([[str(benchmark)]])
        for metric, rows in of_benchmark.groupby("metric", sort=False):
            cells = {(row.model, row.label): _result(row, False, True) for row in rows.itertuples()}
            opening = [[str(metric).partition(": ")[2]], [_plain(rows["items"].max(), 0)]]
            body.append([*opening, *(cells.get(column, ["not run"]) for column in columns)])
    numeric = [False] + [True] * (len(header) - 1)
    data = results.drop(columns=["digits", *FOR_SELECTING])
    return render(header, body, numeric, data, name, f"{caption} {_legend(results)}".strip())


def effort_table(effort: pd.DataFrame, name: str) -> Shown:
    """The rows of `training_effort`."""
    caption = (
        "Means over seeds. Truncated counts the examples cut to fit the model's positions. Seconds depend on the "
        "machine and on how many jobs shared it, so they do not rank the methods; make bench does."
    )
    return table(effort, name, caption)


def signed(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:+.{digits}f}".replace("-", "−")


def change_text(row: Any) -> str:
    digits = getattr(row, "digits", 2)  # a table that was read back from its CSV file has none
    return f"{signed(row.change, digits)} {ends(row, digits)}".strip()


def ends(row: Any, digits: int) -> str:
    return "" if pd.isna(row.low) else f"[{signed(row.low, digits)}, {signed(row.high, digits)}]"


def _heading(metric: str, rows: pd.DataFrame) -> Cell:
    sizes = " / ".join(f"{size:,.0f}" for size in rows["items"].dropna().unique())
    return [metric, *([f"n = {sizes}" + ", a sample" * bool(rows.is_estimate.any())] if sizes else [])]


def _shared_reasons(results: pd.DataFrame) -> dict[str, str]:
    """By metric, a sentence for a column that is empty for one reason, which its cells then need not repeat."""
    return {
        str(metric): f"{metric}: {reasons.iloc[0].replace('`', '')}."
        for metric, reasons in results.groupby("metric", sort=False).reason
        if len(reasons) > 1 and reasons.nunique() == 1 and reasons.iloc[0]
    }


def _result(row: Any, intervals: bool, with_reason: bool) -> Cell:
    def number(value: float, sd: float = float("nan")) -> str:
        return f"{value:.{row.digits}f}".replace("-", "−") + ("" if pd.isna(sd) else f" ± {sd:.{row.digits}f}")

    absent = "no score" if row.reason == DIVERGED else "not run"
    lines = ["≈ " * row.is_estimate + number(row.value, row.sd) if row.seeds else absent]
    if row.seeds and (row.is_estimate or intervals) and pd.notna(row.value_low):
        lines.append(f"{'estimate' if row.is_estimate else '95%'}: {number(row.value_low)} to {number(row.value_high)}")
    if pd.notna(row.change):
        lines.append(change_text(row))
    if pd.notna(row.paper_test_p):
        lines.append(f"paper's test: p = {row.paper_test_p:.3f}")
    if row.reason and with_reason:
        lines.append(row.reason)
    if pd.notna(row.published):
        size = (
            ""
            if pd.isna(row.published_size)
            else f" ({'r' if row.method == 'adapter' else 'l'}={row.published_size:g})"
        )
        lines.append(f"published{size}: {number(row.published, row.published_sd)}{row.published_stars}")
    return lines


def _legend(results: pd.DataFrame) -> str:
    seeds = sorted({int(count) for count in results.seeds[results.change.notna()]})
    if not seeds:
        return ""
    if seeds == [1]:
        return "Under each score: its paired change with a 95% interval, items only (one seed, so no seed noise)."
    counts = " or ".join(str(count) for count in seeds if count > 1)
    return (
        f"Scores with ± are means and deviations over {counts} seeds. Under each: the paired change, with a 95% "
        "interval over seeds and items; where a score has no ±, over items only."
    )


def _texts(column: pd.Series) -> list[str]:
    """Figures of one or two decimals all get the same number, so that their points line up."""
    figures = [value for value in column.dropna() if isinstance(value, float)]
    places = next((n for n in range(3) if all(value == round(value, n) for value in figures)), 0)
    return [_plain(value, places) for value in column]


def _plain(value: Any, places: int) -> str:
    if pd.isna(value):
        return "not run"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    layout = f",.{places}f" if value == round(value, places) else ",.6g"
    return format(value + 0.0, layout).replace("-", "−", int(value < 0))


def render(
    header: list[Cell], body: list[list[Cell]], numeric: Sequence[bool], data: pd.DataFrame, name: str, caption: str
) -> Shown:
    def line(cells: list[Cell], tag: str) -> str:
        if len(cells) < len(header):
            text = f"<span>{escape(cells[0][0])}</span>"  # which can stay in sight while the table scrolls
            return f'<tr class="group"><th colspan="{len(header)}" style="text-align:left">{text}</th></tr>'
        parts = []
        for (main, *rest), is_number in zip(cells, numeric, strict=True):
            smaller = "".join(f"<br><small>{escape(text)}</small>" for text in rest)
            side = "right" if is_number else "left"
            parts.append(f'<{tag} style="text-align:{side}">{escape(main)}{smaller}</{tag}>')
        return f"<tr>{''.join(parts)}</tr>"

    body = body or [[["not run"]]]
    stem = file_stem(name)
    files = {f"tables/{stem}.csv": csv_text(data, "%.6g")}
    files[f"tables/{stem}.tex"] = latex_table(header, body, numeric, caption, stem)
    links = " · ".join(
        f'<a download="{stem}.{ending}" href="{data_uri(files[f"tables/{stem}.{ending}"], "text/plain")}">{label}</a>'
        for ending, label in (("csv", "CSV"), ("tex", "LaTeX"))
    )
    rows = "".join(line(cells, "td") for cells in body)
    return Shown(
        f'<figure><div class="scroll"><table><thead>{line(header, "th")}</thead><tbody>{rows}</tbody></table></div>'
        f"<figcaption>{escape(caption)} {links}</figcaption></figure>",
        files,
    )
