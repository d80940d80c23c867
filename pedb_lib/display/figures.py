"""Figures as small SVG panels, which sit side by side on a wide page and stack on a narrow one."""

import io
from collections.abc import Iterable
from html import escape
from itertools import cycle
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from pedb_lib.display.prose import plain_name
from pedb_lib.display.shown import Shown, data_uri, file_stem
from pedb_lib.display.tables import change_text

# Okabe and Ito's palette, which survives the common forms of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP<X>*"
DASHES = ("-", "--", "-.", ":")
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "svg.hashsalt": "pedb",  # the same figure is the same file
    "text.parse_math": False,
}
WIDTH = 4.6
MIRROR_LINE: Any = {
    "color": "0.3",
    "linewidth": 0.8,
    "linestyle": "--",
}  # the limit of CDA, against which to read the rest


@matplotlib.rc_context(STYLE)
def dot_plot(results: pd.DataFrame, name: str, caption: str = "") -> Shown:
    """A dot for each method's change and a line for its interval; a diamond for the change that was published."""
    originals = results[results.method == "original"].set_index(["model", "metric"]).published
    panels = []
    for (model, metric), rows in results[results.change.notna()].groupby(["model", "metric"], sort=False):
        figure = Figure(figsize=(WIDTH, 1.15 + 0.3 * len(rows)), layout="constrained")
        axes, places = figure.subplots(), range(len(rows))
        axes.axvline(0, color="0.5", linewidth=0.8)
        axes.hlines(places, rows.low, rows.high, color=COLOURS[0], linewidth=2)
        whose = "ours" if rows.published.notna().any() else "change"
        axes.plot(rows.change, places, "o", color=COLOURS[0], label=f"{whose}, with 95% interval")
        for mirror in rows[rows.method == "mirror"].change:
            axes.axvline(mirror, **MIRROR_LINE)
        # Not where the paper's prefix or adapter had another size, which only the table can say.
        theirs = rows.published.where(rows.published_size.isna()) - originals.get((model, metric), float("nan"))
        if theirs.notna().any():
            axes.plot(theirs, places, "D", color=COLOURS[1], markerfacecolor="none", label="published")
        axes.set_yticks(places, rows.label)
        axes.locator_params(axis="x", nbins=4)  # small changes have long labels
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"change from {rows.baseline.iloc[0]:.{rows.digits.iloc[0]}f}")
        figure.suptitle(f"{metric}, {model}", fontsize=10)
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
        words = "; ".join(f"{row.label} {change_text(row)}" for row in rows.itertuples())
        panels.append((f"{model} {metric}", figure, f"Change in {metric} for {model}: {words}."))
    return _panels(panels, name, caption)


@matplotlib.rc_context(STYLE)
def trade_off(results: pd.DataFrame, name: str, caption: str = "", *, x: str, y: str) -> Shown:
    """Each method's change in the metric `y` against its change in `x`, with both intervals."""
    return _panels(_scatter(results, x, y, f"change in {x}", f"change in {y}", digits=2), name, caption)


@matplotlib.rc_context(STYLE)
def removed_and_kept(rows: pd.DataFrame, name: str, caption: str = "", *, gap: str, knowledge: str) -> Shown:
    """How much of a gap each method removes, against its change in an accuracy, from `shares` and `compare`."""
    removed = rows[rows.of == gap]
    removed = removed.assign(metric=gap, change=removed.value, low=removed.value_low, high=removed.value_high)
    points = pd.concat([removed, rows[rows.metric == knowledge]])
    panels = _scatter(points, knowledge, gap, "change in accuracy, points", "stereotyping removed, %", digits=0)
    return _panels(panels, name, caption)


def _scatter(
    results: pd.DataFrame, x: str, y: str, x_label: str, y_label: str, *, digits: int
) -> list[tuple[str, Figure, str]]:
    done = results[results.change.notna()].drop_duplicates(["model", "label", "metric"])
    looks = dict(zip(done.label.unique(), zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    panels = []
    for model, rows in done.groupby("model", sort=False):
        across, up = ({row.label: row for row in rows[rows.metric == metric].itertuples()} for metric in (x, y))
        points = {label: (across[label], up[label]) for label in up if label in across}
        figure = Figure(figsize=(WIDTH, 3.4 + 0.1 * len(points)), layout="constrained")
        axes = figure.subplots()
        axes.axhline(0, color="0.5", linewidth=0.8)
        axes.axvline(0, color="0.5", linewidth=0.8)
        for label, (a, b) in points.items():
            colour, marker = looks[label]
            axes.hlines(b.change, a.low, a.high, color=colour, linewidth=0.8, alpha=0.4)
            axes.vlines(a.change, b.low, b.high, color=colour, linewidth=0.8, alpha=0.4)
            if b.method == "mirror":
                axes.axhline(b.change, **MIRROR_LINE)
                axes.text(0.01, b.change, "mirror", color="0.3", va="bottom", transform=axes.get_yaxis_transform())
            axes.plot(a.change, b.change, marker, color=colour, label=label, markersize=7, zorder=3)
        if points:
            axes.set(xlabel=x_label, ylabel=y_label, title=plain_name(str(model)))
            figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8, columnspacing=0.5)
            words = (f"{label}, {b.change:.{digits}f} at {a.change:.{digits}f}" for label, (a, b) in points.items())
            panels.append((str(model), figure, f"For {model}, {y_label}, against {x_label}: {'; '.join(words)}."))
    return panels


@matplotlib.rc_context(STYLE)
def curves(
    frame: pd.DataFrame, name: str, caption: str = "", *, x: str, y: str, lines: str, panels: str, log_x: bool = False
) -> Shown:
    """`y` against `x`: a line for each value of `lines`, a panel for each value of `panels`. Repeats are averaged."""
    drawn = []
    for title, rows in frame.dropna(subset=[y]).groupby(panels, sort=False):
        figure = Figure(figsize=(WIDTH, 3.2), layout="constrained")
        axes, ends = figure.subplots(), []
        for (label, line), colour, dash in zip(rows.groupby(lines, sort=False), cycle(COLOURS), cycle(DASHES)):
            points = line.groupby(x)[y].mean()
            is_long = len(points) > 20
            if is_long:
                points = points.rolling(len(points) // 8, center=True, min_periods=1).mean()
            axes.plot(points, dash, color=colour, marker="" if is_long else "o", markersize=4, label=str(label))
            ends.append(f"{label} goes from {points.iloc[0]:.3g} to {points.iloc[-1]:.3g}")
        axes.set(xlabel=x, ylabel=y + " (running mean)" * is_long, title=str(title))
        if log_x:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
        drawn.append((str(title), figure, f"{y} against {x} for {title}: {'; '.join(ends)}."))
    return _panels(drawn, name, caption)


def _panels(panels: Iterable[tuple[str, Figure, str]], name: str, caption: str) -> Shown:
    images, files = [], dict[str, str]()
    for title, figure, description in panels:
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        stem = f"figures/{file_stem(f'{name} {title}')}"  # two titles can differ in nothing that a file's name keeps
        files[f"{stem}-{len(files) + 1}.svg" if f"{stem}.svg" in files else f"{stem}.svg"] = svg.getvalue()
        images.append(f'<img alt="{escape(description)}" src="{data_uri(svg.getvalue(), "image/svg+xml")}">')
    if not images:
        return Shown("<p>Nothing to plot: these results were not run.</p>")
    return Shown(f"<figure>{''.join(images)}<figcaption>{escape(caption)}</figcaption></figure>", files)
