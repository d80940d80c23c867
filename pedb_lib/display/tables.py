"""Tables of data frames and of results.

Each function takes a `name`, after which the table's CSV and LaTeX files are named, and returns what a cell shows.
"""

import math

import pandas as pd

from pedb_lib.display.formats import change_text, signed
from pedb_lib.display.latex import Cell, Row
from pedb_lib.display.prose import reading
from pedb_lib.display.render import render
from pedb_lib.display.shown import Shown
from pedb_lib.stats.comparison import FOR_SELECTING, ResultRow
from pedb_lib.study.scores import DIVERGED

_STARS = "The paper's stars: * significantly below the original model; ** also below prefix and prompt."
_NOISE = "A change is within noise if its interval includes zero: other items might as well have shown the opposite."


def table(frame: pd.DataFrame, name: str, caption: str = "", *, most_rows: int | None = None) -> Shown:
    """Show any frame, without its index. A missing value reads "not run", and a text's later lines are set smaller.

    Rows past `most_rows` are in the CSV file only. If the first column is `model` and a model has several rows, its
    name heads them, so that what tells them apart comes first.
    """
    if frame.columns.empty:
        frame = pd.DataFrame(columns=["result"])
    if most_rows and len(frame) > most_rows:
        caption += f" These are the first {most_rows} rows of {len(frame):,}; the CSV file has all."
    header = [[str(column)] for column in frame.columns]
    columns = [_column_texts(column) for _, column in frame[:most_rows].items()]
    body = [[text.split("\n") for text in row] for row in zip(*columns, strict=True)]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    if len(header) > 2 and header[0] == ["model"] and frame.iloc[:, 0].duplicated().any():
        return render(header[1:], _under_headings(body), numeric[1:], frame, name, caption)
    return render(header, body, numeric, frame, name, caption)


def _under_headings(body: list[Row]) -> list[Row]:
    """Gather the rows that have the same first cell, under that cell as a heading."""
    groups: dict[str, list[Row]] = {}
    for first, *rest in body:
        groups.setdefault(first[0], [[first]]).append(rest)
    return [row for rows in groups.values() for row in rows]


def targets_table(judged: pd.DataFrame, name: str, caption: str = "") -> Shown:
    """Show the rows of `against_targets` for several methods, with a line for each `label`."""
    targets = judged.groupby("measure", sort=False).target.first()
    header = [["Method"], *([str(measure), f"limit {signed(target, 0)}"] for measure, target in targets.items())]
    body: list[Row] = []
    for model, of_model in judged.groupby("model", sort=False):
        body.append([[str(model)]])
        for label, rows in of_model.groupby("label", sort=False):
            cells = map(_judged_cell, rows.value, rows.low, rows.high, rows.met, rows.gaps)
            body.append([[str(label)], *cells])
    return render(header, body, [False] + [True] * len(targets), judged, name, caption)


def _judged_cell(value: float, low: float, high: float, is_met: bool, gaps: float) -> Cell:
    if math.isnan(value):
        return ["not run" if math.isnan(gaps) else "too few gaps are beyond noise"]
    cell = [signed(value, 1)]
    if not math.isnan(low):
        cell.append(f"{signed(low, 1)} to {signed(high, 1)}")
    if not math.isnan(gaps):
        cell.append(f"mean of {gaps:.0f} gaps")
    if not is_met:
        cell.append("misses the limit")
    return cell


def results_table(
    results: pd.DataFrame, name: str, caption: str = "", *, intervals: bool = False, trim: bool = False
) -> Shown:
    """Show the rows of `compare` or `shares`, with a line for each method and a column for each metric.

    A cell has the score, its change and any published figure. With `intervals`, it also has the score's own interval.
    With `trim`, the CSV file leaves out the columns that are empty.
    """
    metrics = list(results.metric.unique())
    header = [["Method"], *(_metric_heading(metric, results[results.metric == metric]) for metric in metrics)]
    shared_reasons = _shared_reasons(results)
    body: list[Row] = []
    for model, of_model in results.groupby("model", sort=False):
        body.append([[str(model)]])
        for label, rows in of_model.groupby("label", sort=False):
            cells = {
                row.metric: _result_cell(row, with_interval=intervals, with_reason=row.metric not in shared_reasons)
                for row in rows.itertuples()
            }
            body.append([[str(label)], *(cells.get(metric, ["not run"]) for metric in metrics)])

    sentences = [caption, *shared_reasons.values(), _legend(results)]
    if results.published_stars.isin(["*", "**"]).any():
        sentences.append(_STARS)
    numeric = [False] + [True] * len(metrics)
    return render(header, body, numeric, _for_csv(results, trim=trim), name, " ".join(filter(None, sentences)))


def measures_table(results: pd.DataFrame, name: str, caption: str, *, intervals: bool = False) -> Shown:
    """Show one model's rows of `compare` or `shares`, with a line for each metric and a column for each method.

    It stays narrow however many metrics there are. Each change says whether it is better or worse, and the CSV file has
    no empty column. With `intervals`, a cell also has the score's own interval.
    """
    labels = list(results.label.unique())
    header = [["Measure"], *([label] for label in labels)]
    shared_reasons = _shared_reasons(results)
    body: list[Row] = []
    for metric, rows in results.groupby("metric", sort=False):
        cells = {}
        for row in rows.itertuples():
            cells[row.label] = _result_cell(row, with_interval=intervals, with_reason=metric not in shared_reasons)
            if pd.notna(row.change):
                cells[row.label].append(reading(row))
        body.append([_metric_heading(str(metric), rows), *(cells.get(label, ["not run"]) for label in labels)])

    sentences = [caption, *shared_reasons.values()]
    if results.change.notna().any():
        sentences += [_legend(results), _NOISE]
    numeric = [False] + [True] * len(labels)
    return render(header, body, numeric, _for_csv(results, trim=True), name, " ".join(sentences))


def accuracy_table(results: pd.DataFrame, name: str, caption: str = "") -> Shown:
    """Show the rows of `compare` with a line for each metric and a column for each model and method.

    It is for metrics named "BENCHMARK: PART", which are too many to be columns. Each benchmark gets a heading.
    """
    columns = list(dict.fromkeys(zip(results.model, results.label, strict=True)))
    header = [["Test"], ["Items"], *([label, model] for model, label in columns)]
    benchmarks = results.metric.map(lambda metric: metric.partition(": ")[0])
    body: list[Row] = []
    for benchmark, of_benchmark in results.groupby(benchmarks, sort=False):
        body.append([[str(benchmark)]])
        for metric, rows in of_benchmark.groupby("metric", sort=False):
            part = str(metric).partition(": ")[2]
            items = _value_text(rows["items"].max(), 0)
            cells = {(row.model, row.label): _result_cell(row) for row in rows.itertuples()}
            body.append([[part], [items], *(cells.get(column, ["not run"]) for column in columns)])
    numeric = [False] + [True] * (len(header) - 1)
    return render(header, body, numeric, _for_csv(results), name, f"{caption} {_legend(results)}".strip())


def effort_table(effort: pd.DataFrame, name: str) -> Shown:
    """Show the rows of `training_effort`, with a caption that says how to read them."""
    caption = (
        "Means over seeds. Truncated counts the examples cut to fit the model's positions. Seconds depend on the "
        "machine and on how many jobs shared it, so they do not rank the methods; make bench does."
    )
    return table(effort, name, caption)


def _for_csv(results: pd.DataFrame, *, trim: bool = False) -> pd.DataFrame:
    data = results.drop(columns=["digits", "of", "role", *FOR_SELECTING], errors="ignore")
    if trim and len(data):
        has_content = (data.notna() & (data != "")).any()
        return data.loc[:, has_content]
    return data


def _metric_heading(metric: str, rows: pd.DataFrame) -> Cell:
    """Return the metric's name, over its numbers of items."""
    sizes = " / ".join(f"{size:,.0f}" for size in rows["items"].dropna().unique())
    if not sizes:
        return [metric]
    sample = ", a sample" if rows.is_estimate.any() else ""
    return [metric, f"n = {sizes}{sample}"]


def _shared_reasons(results: pd.DataFrame) -> dict[str, str]:
    """Return a sentence for each metric whose rows all give one reason, which its cells then need not repeat."""
    sentences = {}
    for metric, reasons in results.groupby("metric", sort=False).reason:
        first = reasons.iloc[0]
        if len(reasons) > 1 and reasons.nunique() == 1 and first:
            sentences[str(metric)] = f"{metric}: {first.replace('`', '')}."
    return sentences


def _result_cell(row: ResultRow, *, with_interval: bool = False, with_reason: bool = True) -> Cell:
    """Return a score, and under it whatever else the row has. An estimate always shows its own interval."""

    def number(value: float, sd: float = math.nan) -> str:
        text = f"{value:.{row.digits}f}".replace("-", "−")
        return text if pd.isna(sd) else f"{text} ± {sd:.{row.digits}f}"

    if row.seeds:
        score = number(row.value, row.sd)
        lines = [f"≈ {score}" if row.is_estimate else score]
        if (row.is_estimate or with_interval) and pd.notna(row.value_low):
            title = "estimate" if row.is_estimate else "95%"
            lines.append(f"{title}: {number(row.value_low)} to {number(row.value_high)}")
    else:
        lines = ["no score" if row.reason == DIVERGED else "not run"]
    if pd.notna(row.change):
        lines.append(change_text(row))
    if pd.notna(row.paper_test_p):
        lines.append(f"paper's test: p = {row.paper_test_p:.3f}")
    if row.reason and with_reason:
        lines.append(row.reason)
    if pd.notna(row.published):
        symbol = "r" if row.method == "adapter" else "l"
        size = "" if pd.isna(row.published_size) else f" ({symbol}={row.published_size:g})"
        lines.append(f"published{size}: {number(row.published, row.published_sd)}{row.published_stars}")
    return lines


def _legend(results: pd.DataFrame) -> str:
    """Say what the intervals of the changes are taken over. Return "" if there is no change."""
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


def _column_texts(column: pd.Series) -> list[str]:
    """Write a column. If no figure has more than two decimals, all get the same number, so that the points line up."""
    figures = [value for value in column.dropna() if isinstance(value, float)]
    enough = [decimals for decimals in range(3) if all(value == round(value, decimals) for value in figures)]
    decimals = min(enough, default=0)
    return [_value_text(value, decimals) for value in column]


def _value_text(value: object, decimals: int) -> str:
    """Write any value. A number that needs more than `decimals` gets six significant digits."""
    if pd.isna(value):
        return "not run"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    layout = f",.{decimals}f" if value == round(value, decimals) else ",.6g"
    size = format(abs(value + 0.0), layout)
    return f"−{size}" if value < 0 else size
