"""A figure of how a method's results move with its training."""

from collections.abc import Mapping

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pedb_lib.display.figures import STYLE, WIDTH, Panel, add_legend, looks_of, show_panels
from pedb_lib.display.prose import plain_name
from pedb_lib.display.shown import Shown

PLOT_HEIGHT = 1.35  # in inches


@matplotlib.rc_context(STYLE)
def against_tokens(points: pd.DataFrame, name: str, caption: str = "", *, measures: Mapping[str, str]) -> Shown:
    """Plot results against the tokens of training, with a panel for each model and a plot in it for each measure.

    Args:
        points: A row for each `model`, `measure`, method's `label` and number of `tokens`. It has the `value`, its
            interval from `low` to `high`, and a `limit` or a `published` figure, of which each is drawn as a line.
        name: What the panels' files are named after.
        caption: The text under the figure.
        measures: The title of each measure to plot, by its name.
    """
    points = points[points.measure.isin(measures) & points.value.notna()]
    looks = looks_of(points.label)
    panels = []
    for model, of_model in points.groupby("model", sort=False):
        shown = [measure for measure in measures if measure in of_model.measure.to_numpy()]
        figure = Figure(figsize=(WIDTH, 1 + PLOT_HEIGHT * len(shown)), layout="constrained")
        plots = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
        trends = []
        for axes, measure in zip(plots, shown, strict=True):
            rows = of_model[of_model.measure == measure]
            _draw_measure(axes, rows, looks)
            axes.set_title(measures[measure], loc="left", fontsize=9)
            values = "; ".join(f"{row.label} {row.value:.1f} at {row.tokens:,} tokens" for row in rows.itertuples())
            trends.append(f"{measures[measure]}: {values}.")
        plots[-1].set(xscale="log", xlabel="tokens of training")
        plots[-1].xaxis.set_major_formatter("{x:,.0f}")
        plots[-1].minorticks_off()
        plots[-1].set_xticks(_far_apart(of_model.tokens))
        figure.suptitle(plain_name(str(model)), fontsize=10, fontweight="bold")
        add_legend(figure)
        panels.append(Panel(str(model), figure, " ".join(trends)))
    return show_panels(panels, name, caption)


def _draw_measure(axes: Axes, rows: pd.DataFrame, looks: Mapping[str, tuple[str, str]]) -> None:
    is_top = axes is axes.figure.axes[0]  # the legend takes each method from that plot alone
    axes.axhline(0, color="0.5", linewidth=0.8)
    for label, line in rows.groupby("label", sort=False):
        colour, marker = looks[str(label)]
        axes.vlines(line.tokens, line.low, line.high, color=colour, linewidth=0.8, alpha=0.5)
        axes.plot(line.tokens, line.value, color=colour, marker=marker, markersize=5, label=label if is_top else None)
    for column, dashes in (("limit", ":"), ("published", "--")):
        for level in rows[column].dropna().unique():
            axes.axhline(level, color="0.2", linewidth=0.8, linestyle=dashes)
            axes.text(1.01, level, column, fontsize=8, va="center", transform=axes.get_yaxis_transform())


def _far_apart(tokens: pd.Series) -> list[int]:
    """Return the budgets that are at least twice the one before, so that their labels do not overlap."""
    ticks: list[int] = []
    for budget in sorted(tokens.unique()):
        if not ticks or budget >= 2 * ticks[-1]:
            ticks.append(budget)
    return ticks
