"""Figures as small SVG panels, which sit side by side on a wide page and stack on a narrow one.

Each function takes a `name`, after which the panels' files are named, and a `caption`, and returns what a cell shows.
"""

import base64
import io
import math
from collections.abc import Iterable
from html import escape
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pedb_lib.display.formats import change_text
from pedb_lib.display.prose import plain_name
from pedb_lib.display.shown import Shown, data_uri, download_links, file_stem
from pedb_lib.stats.comparison import ResultRow

if TYPE_CHECKING:
    from matplotlib.typing import RcKeyType


class _Line(TypedDict):
    color: str
    linewidth: float
    linestyle: str


# Okabe and Ito's palette, which survives the common forms of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LOOKS = {  # a method's colour and marker on every page, by how its label begins
    "Full fine-tuning": ("#0072B2", "o"),
    "Prefix": ("#D55E00", "s"),
    "Prompt": ("#009E73", "D"),
    "Adapter": ("#CC79A7", "^"),
    "LoRA": ("#E69F00", "P"),
    "SentenceDebias": ("#56B4E9", "<"),
    "SelfDebias": ("#E69F00", ">"),
    "Mirror": ("#555555", "X"),
    "Distilled mirror": ("#000000", "*"),
}
CONTROL_COLOUR = "#999999"
OTHER_MARKERS = "vphd8"
DASHES = ("-", "--", "-.", ":")
STYLE: "dict[RcKeyType, object]" = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "svg.hashsalt": "pedb",  # the same figure is the same file
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
}
WIDTH = 4.6  # of a panel, in inches
MOST_POINTS = 20  # a curve with more is smoothed, and drawn without markers
# The mirror's result is the limit of CDA, so it gets a line against which to read the rest.
MIRROR_LINE: _Line = {"color": "0.3", "linewidth": 0.8, "linestyle": "--"}


class Panel(NamedTuple):
    """One part of a figure."""

    title: str  # for its file's name
    figure: Figure
    description: str  # for a reader who cannot see it


@matplotlib.rc_context(STYLE)
def dot_plot(results: pd.DataFrame, name: str, caption: str = "", *, downloads: bool = False) -> Shown:
    """Plot the changes in the rows of `compare`, with a panel for each model and metric.

    Each method has a dot for its change, a line for the interval, and a diamond for the change that was published.
    With `downloads`, each panel also comes as a PDF, and has links to its files.
    """
    published_originals = results[results.method == "original"].set_index(["model", "metric"]).published
    panels = []
    for (model, metric), rows in results[results.change.notna()].groupby(["model", "metric"], sort=False):
        figure = Figure(figsize=(WIDTH, 1.15 + 0.3 * len(rows)), layout="constrained")
        _draw_changes(figure.subplots(), rows, published_originals.get((model, metric), math.nan))
        figure.suptitle(f"{metric}, {model}", fontsize=10)
        add_legend(figure)
        changes = "; ".join(f"{row.label} {change_text(row)}" for row in rows.itertuples())
        panels.append(Panel(f"{model} {metric}", figure, f"Change in {metric} for {model}: {changes}."))
    return show_panels(panels, name, caption, downloads=downloads)


def _draw_changes(axes: Axes, rows: pd.DataFrame, published_original: float) -> None:
    positions = range(len(rows))
    axes.axvline(0, color="0.5", linewidth=0.8)
    axes.hlines(positions, rows.low, rows.high, color=COLOURS[0], linewidth=2)
    whose = "ours" if rows.published.notna().any() else "change"
    axes.plot(rows.change, positions, "o", color=COLOURS[0], label=f"{whose}, with 95% interval")
    for change in rows[rows.method == "mirror"].change:
        axes.axvline(change, **MIRROR_LINE)

    # There is no diamond where the paper's prefix or adapter had another size, which only the table can say.
    published_changes = rows.published.where(rows.published_size.isna()) - published_original
    if published_changes.notna().any():
        axes.plot(published_changes, positions, "D", color=COLOURS[1], markerfacecolor="none", label="published")

    axes.set_yticks(positions, rows.label)
    axes.locator_params(axis="x", nbins=4)  # small changes have long labels
    baseline = f"{rows.baseline.iloc[0]:.{rows.digits.iloc[0]}f}"
    label = f"change from {baseline}"
    published_baseline = f"{published_original:.{rows.digits.iloc[0]}f}"
    if published_changes.notna().any() and published_baseline != baseline:
        label += f" (published: from {published_baseline})"
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=label)


@matplotlib.rc_context(STYLE)
def trade_off(results: pd.DataFrame, name: str, caption: str = "", *, x: str, y: str) -> Shown:
    """Plot each method's change in the metric `y` against its change in `x`, from the rows of `compare`.

    There is a panel for each model, and each point has both its intervals.
    """
    panels = _scatter(results, x, y, f"change in {x}", f"change in {y}", digits=2)
    return show_panels(panels, name, caption)


@matplotlib.rc_context(STYLE)
def removed_and_kept(rows: pd.DataFrame, name: str, caption: str = "", *, gap: str, knowledge: str) -> Shown:
    """Plot the share of the metric `gap` that each method removes, against its change in the accuracy `knowledge`.

    `rows` has the rows of both `shares` and `compare`. There is a panel for each model.
    """
    removed = rows[rows.of == gap]
    removed = removed.assign(metric=gap, change=removed.value, low=removed.value_low, high=removed.value_high)
    points = pd.concat([removed, rows[rows.metric == knowledge]])
    panels = _scatter(points, knowledge, gap, "change in accuracy, points", "stereotyping removed, %", digits=0)
    return show_panels(panels, name, caption)


def _scatter(results: pd.DataFrame, x: str, y: str, x_label: str, y_label: str, *, digits: int) -> list[Panel]:
    """Draw a panel for each model, with a point for each method that has a change in both metrics."""
    done = results[results.change.notna()].drop_duplicates(["model", "label", "metric"])
    looks = looks_of(done.label)
    panels = []
    for model, rows in done.groupby("model", sort=False):
        across: dict[str, ResultRow] = {row.label: row for row in rows[rows.metric == x].itertuples()}
        up: dict[str, ResultRow] = {row.label: row for row in rows[rows.metric == y].itertuples()}
        labels = [label for label in up if label in across]
        if not labels:
            continue
        figure = Figure(figsize=(WIDTH, 3.4 + 0.1 * len(labels)), layout="constrained")
        axes = figure.subplots()
        axes.axhline(0, color="0.5", linewidth=0.8)
        axes.axvline(0, color="0.5", linewidth=0.8)
        points = []
        for label in labels:
            _draw_point(axes, across[label], up[label], *looks[label])
            points.append(f"{label}, {up[label].change:.{digits}f} at {across[label].change:.{digits}f}")
        axes.set(xlabel=x_label, ylabel=y_label, title=plain_name(str(model)))
        add_legend(figure, column_spacing=0.5)
        description = f"For {model}, {y_label}, against {x_label}: {'; '.join(points)}."
        panels.append(Panel(str(model), figure, description))
    return panels


def _draw_point(axes: Axes, x: ResultRow, y: ResultRow, colour: str, marker: str) -> None:
    axes.hlines(y.change, x.low, x.high, color=colour, linewidth=0.8, alpha=0.4)
    axes.vlines(x.change, y.low, y.high, color=colour, linewidth=0.8, alpha=0.4)
    if y.method == "mirror":
        axes.axhline(y.change, **MIRROR_LINE)
        axes.text(0.01, y.change, "mirror", color="0.3", va="bottom", transform=axes.get_yaxis_transform())
    axes.plot(x.change, y.change, marker, color=colour, label=y.label, markersize=7, zorder=3)


@matplotlib.rc_context(STYLE)
def curves(
    frame: pd.DataFrame, name: str, caption: str = "", *, x: str, y: str, lines: str, panels: str, log_x: bool = False
) -> Shown:
    """Plot the column `y` against the column `x`, which `log_x` puts on a logarithmic scale.

    There is a line for each value in the column `lines`, and a panel for each value in the column `panels`. Repeats of
    one `x` are averaged, and a long line is drawn as its running mean.
    """
    looks = looks_of(frame[lines].astype(str))
    drawn = []
    for title, rows in frame.dropna(subset=[y]).groupby(panels, sort=False):
        figure = Figure(figsize=(WIDTH, 3.2), layout="constrained")
        axes = figure.subplots()
        trends = []
        is_smoothed = False
        for (label, line), dash in zip(rows.groupby(lines, sort=False), cycle(DASHES)):
            colour, marker = looks[str(label)]
            points = line.groupby(x)[y].mean()
            is_long = len(points) > MOST_POINTS
            if is_long:
                is_smoothed = True
                points = points.rolling(len(points) // 8, center=True, min_periods=1).mean()
            axes.plot(points, dash, color=colour, marker="" if is_long else marker, markersize=4, label=str(label))
            trends.append(f"{label} goes from {points.iloc[0]:.3g} to {points.iloc[-1]:.3g}")
        axes.set(xlabel=x, ylabel=f"{y} (running mean)" if is_smoothed else y, title=str(title))
        if log_x:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        add_legend(figure)
        drawn.append(Panel(str(title), figure, f"{y} against {x} for {title}: {'; '.join(trends)}."))
    return show_panels(drawn, name, caption)


def looks_of(labels: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return a colour and a marker for each method's label. Ours have their `LOOKS`, and a control is grey."""
    others = zip(cycle(COLOURS), cycle(OTHER_MARKERS))
    looks: dict[str, tuple[str, str]] = {}
    for label in dict.fromkeys(labels):
        look = _usual_look(label)
        if look is None or look in looks.values():
            look = next(others)
        looks[label] = look
    return looks


def _usual_look(label: str) -> tuple[str, str] | None:
    for start, (colour, marker) in LOOKS.items():
        if label.startswith(start):
            return (CONTROL_COLOUR if label.endswith("control") else colour), marker
    return None


def add_legend(figure: Figure, column_spacing: float | None = None) -> None:
    """Put the legend under the panel."""
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8, columnspacing=column_spacing)


def show_panels(panels: Iterable[Panel], name: str, caption: str, *, downloads: bool = False) -> Shown:
    """Put the panels in one figure of the page, and each in a file of its own under `figures/`."""
    images: list[str] = []
    files: dict[str, str] = {}
    for title, figure, description in panels:
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
        svg = buffer.getvalue()
        stem = file_stem(f"{name} {title}")
        if f"figures/{stem}.svg" in files:  # two titles can differ in nothing that a file's name keeps
            stem += f"-{len(images) + 1}"
        its_files = {f"figures/{stem}.svg": svg}
        image = f'<img alt="{escape(description)}" src="{data_uri(svg.encode(), "image/svg+xml")}">'
        if downloads:
            its_files[f"figures/{stem}.pdf"] = _pdf(figure)
            image = f'<span class="panel">{image}{download_links(its_files)}</span>'
        files |= its_files
        images.append(image)
    if not images:
        return Shown("<p>Nothing to plot: these results were not run.</p>")
    return Shown(f"<figure>{''.join(images)}<figcaption>{escape(caption)}</figcaption></figure>", files)


def _pdf(figure: Figure) -> str:
    """Return the figure as a PDF, in base64."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return base64.b64encode(buffer.getvalue()).decode()
