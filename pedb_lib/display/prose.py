"""Sentences computed from results, so that they stay true under any profile."""

from html import escape

import pandas as pd

from pedb_lib.display.formats import change_text
from pedb_lib.display.shown import Shown
from pedb_lib.stats.comparison import ResultRow
from pedb_lib.support.wording import listed

_PLAIN_NAMES = {
    "bert-base-uncased": "BERT",
    "gpt2": "GPT-2",
    "distilgpt2": "DistilGPT-2",
    "bert-base-nli-mean-tokens": "BERT",
    "distilbert-base-nli-mean-tokens": "DistilBERT",
}
_PLAIN_METHODS = {
    "full": "full fine-tuning",
    "prefix": "prefix tuning",
    "prompt": "prompt tuning",
    "adapter": "adapter tuning",
}


def plain_name(model: str) -> str:
    """Return what people call a model, given its short name in a table. Any other model keeps that name."""
    return _PLAIN_NAMES.get(model, model)


def plain_method(method: str, label: str) -> str:
    """Return a method's name in a sentence, such as "prefix tuning". A method that has none goes by its `label`."""
    return _PLAIN_METHODS.get(method, label)


def by_model(rows: pd.DataFrame, layout: str) -> str:
    """List a figure for each row's model, as in "12% in BERT and 9% in GPT-2".

    `layout` is a format string over the columns, here "{value:.0f}%". Rows that were not run are left out.
    """
    parts = []
    for row in rows[rows.value.notna()].to_dict("records"):
        figure = layout.format(**row).replace("-", "−")
        parts.append(f"{figure} in {plain_name(row['model'])}")
    return listed(parts)


def movers(results: pd.DataFrame, metric: str) -> str:
    """Say in a sentence for each model which methods move the metric beyond noise, from the rows of `compare`.

    The sentences call the metric "it", so the text before them must name it. Controls are left out.
    """
    changed = results[(results.metric == metric) & results.low.notna() & ~results.control]
    sentences = []
    for model, rows in changed.groupby("model", sort=False):
        by_direction = {"falls": rows[rows.high < 0], "rises": rows[rows.low > 0]}
        moves = []
        for direction, moved in by_direction.items():
            if not moved.empty:
                methods = listed(map(plain_method, moved.method, moved.label))
                moves.append(f"{direction} beyond noise under {methods}")
        outcome = ", and ".join(moves) or "stays within noise"
        sentences.append(f"In {plain_name(str(model))}, it {outcome}.")
    return " ".join(sentences)


def note(*paragraphs: str) -> Shown:
    """Show paragraphs of plain text. Empty ones are left out."""
    return Shown("".join(f"<p>{escape(text)}</p>" for text in paragraphs if text))


def code(text: str, introduction: str = "") -> Shown:
    """Show a block of code, after a paragraph that introduces it."""
    return Shown(f"<p>{escape(introduction)}</p><pre>{escape(text)}</pre>")


def verdict(row: ResultRow) -> str:
    """Say what the interval of the change in a row of `compare` allows, as in "within noise" or "nearer 50".

    Bias is distance from the metric's ideal, so a change that may overshoot the ideal is not called an improvement.
    """
    if pd.isna(row.low):
        return "too few items for an interval"
    if row.low <= 0 <= row.high:
        return "within noise"
    if pd.isna(row.ideal):
        return "a rise" if row.change > 0 else "a fall"
    # These are signed distances from the ideal: the baseline's, and those at the two ends of the interval.
    before = row.baseline - row.ideal
    low = before + row.low
    high = before + row.high
    if max(abs(low), abs(high)) < abs(before):
        return f"nearer {row.ideal:g}"
    is_on_one_side = low * high > 0
    if min(abs(low), abs(high)) > abs(before) and is_on_one_side:
        return f"further from {row.ideal:g}"
    return f"a real change, but it may overshoot {row.ideal:g}"


def reading(row: ResultRow) -> str:
    """Return the `verdict` on a change, led by "better" or "worse" if it is clearly either, as in "worse: a rise"."""
    text = verdict(row)
    if text.startswith(("nearer", "further")):
        is_better = text.startswith("nearer")
    elif text in ("a rise", "a fall"):
        is_better = (row.change < 0) == row.lower_is_better
    else:
        return text
    return f"{'better' if is_better else 'worse'}: {text}"


def findings(results: pd.DataFrame) -> Shown:
    """Show a line for each model and metric in the rows of `compare`, with every method's change and its `verdict`."""
    lines = []
    for (model, metric), rows in results[results.change.notna()].groupby(["model", "metric"], sort=False):
        changes = [f"{escape(row.label)} {change_text(row)}, <em>{verdict(row)}</em>" for row in rows.itertuples()]
        lines.append(f"<li><strong>{escape(str(metric))}, {escape(str(model))}:</strong> {'; '.join(changes)}.</li>")
    if not lines:
        return note("Nothing to compare: these results were not run.")
    return Shown(f"<ul>{''.join(lines)}</ul>")


def scale(effort: pd.DataFrame, paper: str) -> str:
    """Say for a caption how much we trained, from `training_effort`. The sentence `paper`, on the paper's, follows."""
    if effort.empty:
        return f"No training was run here. {paper}"
    tokens = _range_text(effort.tokens, ",.0f")
    epochs = _range_text(effort.epochs, ".2g")
    return f"Each of our runs trained on {tokens} tokens ({epochs} epochs). {paper}"


def _range_text(values: pd.Series, layout: str) -> str:
    least = format(values.min(), layout)
    most = format(values.max(), layout)
    return least if least == most else f"{least} to {most}"
