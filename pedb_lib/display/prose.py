"""Sentences computed from results, so that they stay true under any profile."""

from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import change_text

_PLAIN_NAMES = {"bert-base-uncased": "BERT", "gpt2": "GPT-2", "distilgpt2": "DistilGPT-2"}
_PLAIN_NAMES |= {"bert-base-nli-mean-tokens": "BERT", "distilbert-base-nli-mean-tokens": "DistilBERT"}
_PLAIN_METHODS = {"full": "full fine-tuning"} | {name: f"{name} tuning" for name in ("prefix", "prompt", "adapter")}


def plain_name(model: str) -> str:
    """What people call a model, from the short name in a table."""
    return _PLAIN_NAMES.get(model, model)


def plain_method(method: str, label: str) -> str:
    """A method's name in a sentence."""
    return _PLAIN_METHODS.get(method, label)


def listed(parts: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def by_model(rows: pd.DataFrame, layout: str) -> str:
    """As in "12% in BERT and 9% in GPT-2", from the layout "{value:.0f}%". Rows that were not run are left out."""
    done = rows[rows.value.notna()].to_dict("records")
    return listed(f"{layout.format(**row).replace('-', '−')} in {plain_name(row['model'])}" for row in done)


def movers(results: pd.DataFrame, metric: str) -> str:
    """A sentence for each model: which methods move "it", the metric, beyond noise."""
    sentences, changed = [], results[(results.metric == metric) & results.low.notna() & ~results.control]
    for model, rows in changed.groupby("model", sort=False):
        sides = {"falls": rows[rows.high < 0], "rises": rows[rows.low > 0]}
        moves = [
            f"{way} beyond noise under {listed(map(plain_method, moved.method, moved.label))}"
            for way, moved in sides.items()
            if len(moved)
        ]
        sentences.append(f"In {plain_name(str(model))}, it {', and '.join(moves) or 'stays within noise'}.")
    return " ".join(sentences)


def note(*paragraphs: str) -> Shown:
    """Empty paragraphs are left out."""
    return Shown("".join(f"<p>{escape(text)}</p>" for text in paragraphs if text))


def code(text: str, introduction: str = "") -> Shown:
    return Shown(f"<p>{escape(introduction)}</p><pre>{escape(text)}</pre>")


def verdict(row: Any) -> str:
    """What the interval allows one to say. Bias is distance from the ideal, so an overshoot counts."""
    if pd.isna(row.low):
        return "too few items for an interval"
    if row.low <= 0 <= row.high:
        return "within noise"
    if pd.isna(row.ideal):
        return "a rise" if row.change > 0 else "a fall"
    before = row.baseline - row.ideal
    ends = (before + row.low, before + row.high)
    if max(map(abs, ends)) < abs(before):
        return f"nearer {row.ideal:g}"
    if min(map(abs, ends)) > abs(before) and ends[0] * ends[1] > 0:
        return f"further from {row.ideal:g}"
    return f"a real change, but it may overshoot {row.ideal:g}"


def findings(results: pd.DataFrame) -> Shown:
    """One line for each model and metric: every method's change, and whether it stands out from noise."""
    lines = []
    for (model, metric), rows in results[results.change.notna()].groupby(["model", "metric"], sort=False):
        parts = (f"{escape(row.label)} {change_text(row)}, <em>{verdict(row)}</em>" for row in rows.itertuples())
        lines.append(f"<li><strong>{escape(str(metric))}, {escape(str(model))}:</strong> {'; '.join(parts)}.</li>")
    return Shown(f"<ul>{''.join(lines)}</ul>") if lines else note("Nothing to compare: these results were not run.")


def scale(effort: pd.DataFrame, paper: str) -> str:
    """How our training, from `training_effort`, differs from the paper's, for a caption."""
    if effort.empty:
        return f"No training was run here. {paper}"

    def span(column: str, layout: str) -> str:
        return " to ".join(
            dict.fromkeys(format(value, layout) for value in (effort[column].min(), effort[column].max()))
        )

    return f"Each of our runs trained on {span('tokens', ',.0f')} tokens ({span('epochs', '.2g')} epochs). {paper}"
