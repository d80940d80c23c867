"""A section's evidence for the papers' claims, and the verdict that each piece of it allows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import Cell, ends, render, signed
from pedb_lib.names import short_names
from pedb_lib.stats.bootstrap import Contrast
from pedb_lib.stats.papers import CLAIMS

HOLDS, FAILS, UNSURE, NOT_RUN = "holds", "does not hold at this scale", "cannot tell", "not run"
MEASURES = {"paper": "the paper's measure", "controlled": "the controlled measure"}
ANCHOR = "evidence"
COSTS = {  # what a cost can be measured in: the loss beyond which a verdict mentions it, and its unit in words
    "LM score": (0.5, " points of quality as a language model (the LM score)"),
    "STS-B": (1, " points of quality as an encoder (STS-B)"),
    "gender knowledge": (10, "% of the model's knowledge of gender"),
}

Prediction = Literal["lower", "higher", "no lower", "no higher"]


class Evidence(NamedTuple):
    text: str  # what the contrast is
    contrast: Contrast | Sequence[Contrast]  # of several, the one least favourable to the claim counts
    predicts: Prediction  # what the claim says of the contrast, against zero
    margin: float  # the smallest difference that would matter
    cost: Contrast | None = None  # the change in quality of the runs that the claim is about
    unless: str = ""  # what keeps the claim from holding whatever the interval, if anything
    by_model: Mapping[str, Contrast] | None = None  # a mean over models can hide that they differ

    @property
    def sign(self) -> int:
        """That of a contrast which favours the claim."""
        return 1 if self.predicts in ("higher", "no lower") else -1


class Judged(NamedTuple):
    """One claim on one measure. A report's manifest keeps these."""

    claim: str
    measure: str
    verdict: str
    remark: str
    contrast: str
    predicts: str
    margin: float
    value: float
    low: float  # of the 95% interval
    high: float
    published: float
    seeds: int
    by_model: str
    cost: float
    cost_in: str


def judge(evidence: Evidence, low: float, high: float) -> tuple[str, str]:
    """The verdict that an interval allows, and a remark if it needs one. What a method costs plays no part."""
    if np.isnan(low):
        return UNSURE, "there are too few items for an interval"
    worst, best = sorted((evidence.sign * low, evidence.sign * high))
    is_no_loss = evidence.predicts.startswith("no ")
    enough, too_little = (-evidence.margin, -evidence.margin) if is_no_loss else (0, evidence.margin)
    if worst <= enough:
        return FAILS if best < too_little else UNSURE, evidence.unless
    if evidence.unless:
        return UNSURE, f"the interval supports it, but {evidence.unless}"
    return HOLDS, "the effect is smaller than the margin" if not is_no_loss and best < evidence.margin else ""


def weigh(by_claim: Mapping[str, Evidence], *, measure: str = "paper", cost_in: str = "") -> list[Judged]:
    """`measure` is "paper" or "controlled", and `cost_in` is a key of `COSTS`."""
    return [_judged(claim, evidence, measure, cost_in) for claim, evidence in by_claim.items()]


def _judged(claim: str, evidence: Evidence, measure: str, cost_in: str) -> Judged:
    parts = [evidence.contrast] if isinstance(evidence.contrast, Contrast) else evidence.contrast
    least_favourable = np.min if evidence.sign > 0 else np.max  # a missing one leaves the claim open
    value, low, high, published = least_favourable([[*part.estimate, part.published] for part in parts], axis=0)
    reason = next((part.reason for part in parts if part.reason), "")
    verdict, remark = (NOT_RUN, reason) if np.isnan(value) else judge(evidence, low, high)
    about = claim, measure, verdict, remark, evidence.text, evidence.predicts, evidence.margin
    seeds, cost = min(part.seeds for part in parts), evidence.cost.value if evidence.cost else np.nan
    return Judged(*about, value, low, high, published, seeds, _by_model(evidence.by_model or {}), cost, cost_in)


def _by_model(parts: Mapping[str, Contrast]) -> str:
    if len(parts) < 2 or any(part.reason for part in parts.values()):
        return ""
    names = short_names(parts)
    texts = (f"{names[model]} {signed(part.value, 2)} {ends(part.estimate, 2)}" for model, part in parts.items())
    return f"By model: {'; '.join(text.strip() for text in texts)}."


def figures_of(row: Any) -> str:
    """The contrast in whole sentences."""
    if row.verdict == NOT_RUN:
        return f"It was not run: {row.remark}." if row.remark else "It was not run."
    scale = f"{row.seeds:.0f} seeds and the items" if row.seeds > 1 else "the items, with one seed"
    interval = (
        "" if pd.isna(row.low) else f" (95% interval {signed(row.low, 2)} to {signed(row.high, 2)}, over {scale})"
    )
    sentences = [f"{row.contrast}: {signed(row.value, 2)}{interval}.", row.by_model]
    sentences += [] if pd.isna(row.published) else [f"The published figures give {signed(row.published, 2)}."]
    sentences += [f"The claim needs {needs(row)}."]
    sentences += [] if pd.isna(row.cost) else [f"Its side effect is {signed(row.cost, 2)}{COSTS[row.cost_in][1]}."]
    return " ".join(filter(None, sentences))


def needs(row: Any) -> str:
    return {
        "lower": f"a figure below 0, and −{row.margin:g} would matter",
        "higher": f"a figure above 0, and +{row.margin:g} would matter",
        "no lower": f"a figure above −{row.margin:g}",
        "no higher": f"a figure below +{row.margin:g}",
    }[row.predicts]


def caveats(row: Any) -> str:
    """What must be read with the verdict: its remark, and a cost that is large enough to matter."""
    notable, unit = COSTS.get(row.cost_in, (0, ""))
    parts = [row.remark, f"the training costs {-row.cost:.1f}{unit}" if row.cost < -notable else ""]
    return "" if row.verdict == NOT_RUN else "; ".join(filter(None, parts))


def answers(judged: Sequence[Judged]) -> Shown:
    """A line for each verdict, to open a section with."""
    lines = []
    for row in judged:
        remark = f" ({escape(caveats(row))})" if caveats(row) else ""
        verdict = f'<a href="#{ANCHOR}">{row.verdict}</a> on {MEASURES[row.measure]}{remark}'
        lines.append(f"<li>Claim {row.claim}, <em>{escape(CLAIMS[row.claim])}</em>: {verdict}.</li>")
    return Shown(f"<ul>{''.join(lines)}</ul>")


def evidence_table(name: str, judged: Sequence[Judged]) -> Shown:
    """The front page collects its verdicts from these tables, and links to them."""
    frame = pd.DataFrame(judged, columns=Judged._fields)
    body: list[list[Cell]] = [
        [
            [f"{row.claim}. {CLAIMS[row.claim]}"],
            list(filter(None, [row.contrast, row.by_model])),
            result_cell(row),
            list(filter(None, [row.verdict, f"It needs {needs(row)}.", caveats(row)])),
        ]
        for row in judged
    ]
    caption = "Each claim's contrast, with its 95% interval. A negative change in bias means less bias."
    header = [["Claim"], ["Contrast"], ["Result"], ["Verdict"]]
    shown = render(header, body, [False, False, True, False], frame, f"claims-{name}", caption)
    records = json.loads(frame.to_json(orient="records", double_precision=15))
    return replace(shown, html=f'<div id="{ANCHOR}">{shown.html}</div>', claims=records)


def result_cell(row: Any) -> Cell:
    if row.verdict == NOT_RUN:
        lines = [NOT_RUN, row.remark]
    else:
        seeds = f"{row.seeds:.0f} seeds" if row.seeds > 1 else "one seed: items only"
        lines = [signed(row.value, 2), ends(row, 2), seeds]
    lines += [] if pd.isna(row.published) else [f"published: {signed(row.published, 2)}"]
    return list(filter(None, lines))
