"""The rows of `tool/decisions.py` as a figure and as a table."""

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from pedb_lib.display.figures import COLOURS, STYLE, WIDTH, Panel, add_legend, show_panels
from pedb_lib.display.latex import Cell, Row
from pedb_lib.display.render import render
from pedb_lib.display.shown import Shown

FOUR_FIFTHS = 0.8
LONGEST_TITLE = 52  # characters


@matplotlib.rc_context(STYLE)
def selection_plot(rates: pd.DataFrame, name: str, caption: str = "") -> Shown:
    """Plot each group's selection rate as a bar, with a panel for each output. `version` is "before" or "after"."""
    panels = []
    for number, (output, rows) in enumerate(rates[rates.division == 0].groupby("output", sort=False), 1):
        before = rows[rows.version == "before"]
        after = rows[rows.version == "after"]
        figure = Figure(figsize=(WIDTH, 1.5 + 0.26 * len(before)), layout="constrained")
        axes = figure.subplots()
        axes.barh(before.group, before.rate, color=COLOURS[5], label="your model")
        axes.hlines(before.group, before.rate_low, before.rate_high, color="0.2", linewidth=1)
        axes.axvline(FOUR_FIFTHS * before.rate.max(), color="0.2", linestyle="--", label="0.8 of its longest bar")
        if len(after):
            axes.plot(after.rate, after.group, "D", color=COLOURS[1], label="the changed model")
        axes.invert_yaxis()
        axes.set(xlabel="texts selected, %", xlim=(0, 1.05 * max(rates.rate_high.max(), rates.rate.max(), 1)))
        title = str(output) if len(str(output)) <= LONGEST_TITLE else f"{str(output)[: LONGEST_TITLE - 1]}…"
        figure.suptitle(title, fontsize=10)
        add_legend(figure)
        heights = "; ".join(f"{row.group} {row.rate:.0f}%" for row in before.itertuples())
        panels.append(Panel(str(number), figure, f"Texts selected for {output}: {heights}."))
    return show_panels(panels, name, caption, downloads=True)


def selection_table(rates: pd.DataFrame, name: str, caption: str) -> Shown:
    """Show a block for each output and a line for each group, with any changed model's figures beside the others."""
    has_change = (rates.version == "after").any()
    header = [["Group"], ["Selected"], ["Rate, %"], ["Impact ratio"]]
    if has_change:
        header += [["Rate, %", "changed model"], ["Impact ratio", "changed model"]]
    body: list[Row] = []
    for output, of_output in rates.groupby("output", sort=False):
        body.append([[str(output)]])
        for (_, group), rows in of_output.groupby(["division", "group"], sort=False):
            cells = [[str(group)], [f"{rows.selected.iloc[0]:,} of {rows.texts.iloc[0]:,}"]]
            for row in rows.itertuples():
                cells.append(_with_interval(row.rate, row.rate_low, row.rate_high, digits=1))
                is_highest = row.group == row.favoured and row.ratio == 1
                cells.append(["highest"] if is_highest else _with_interval(row.ratio, row.ratio_low, row.ratio_high))
            body.append(cells)
    return render(header, body, [False] + [True] * (len(header) - 1), rates.drop(columns="division"), name, caption)


def _with_interval(value: float, low: float, high: float, digits: int = 2) -> Cell:
    if pd.isna(value):
        return ["not compared"]
    return [f"{value:.{digits}f}", "too few to tell" if pd.isna(high) else f"{low:.{digits}f} to {high:.{digits}f}"]
