"""A section's evidence for the papers' claims."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.display.formats import interval_text, signed
from pedb_lib.display.latex import Cell, Row
from pedb_lib.display.render import render
from pedb_lib.display.shown import Shown
from pedb_lib.stats.bootstrap import Contrast
from pedb_lib.stats.claims import CLAIMS, FEWEST_STEPS, NOT_RUN, UNSURE, Claim, Judgement, Side
from pedb_lib.support.names import short_names

ANCHORS = {"paper": "evidence", "controlled": "controlled-evidence"}  # by measure, since one page may have both


class Evidence(NamedTuple):
    """What a section found about one claim.

    Attributes:
        text: What the contrast is, as a phrase without a full stop.
        contrast: The figure that the verdict rests on. Of several, the least favourable to the claim counts.
        cost: The change in quality of the runs that the claim favours.
        rival_cost: The change in quality of the runs that it sets them against.
        unless: What keeps the claim from holding whatever the interval, if anything does.
        by_model: The contrast for each model, since a mean over models can hide that they differ.
        predicts: The side of zero on which the contrast favours the claim.
        withheld: Why no verdict can be given either way, if none can.
    """

    text: str
    contrast: Contrast | Sequence[Contrast]
    cost: Contrast | None = None
    rival_cost: Contrast | None = None
    unless: str = ""
    by_model: Mapping[str, Contrast] | None = None
    predicts: Side = "higher"
    withheld: str = ""


class EvidenceRow(NamedTuple):
    """An `Evidence` as plain numbers and text, as a report's manifest keeps it. A missing number is NaN."""

    claim: str  # its key in `CLAIMS`
    measure: str  # "paper" or "controlled"
    predicts: Side
    value: float  # of the contrast
    low: float  # of its 95% interval
    high: float
    published: float
    seeds: float  # as in `Contrast`
    fewest_seeds: float
    cost: float
    rival_cost: float
    contrast: str  # what the contrast is
    by_model: str  # a sentence with each model's figure
    reason: str  # why there is no value
    unless: str
    withheld: str

    def judge(self, claim: Claim) -> Judgement:
        """Give the verdict on the claim, which must be as it is tested on this row's measure."""
        if pd.isna(self.value):
            return Judgement(NOT_RUN, self.reason)
        if self.withheld:
            return Judgement(UNSURE, self.withheld)
        return claim._replace(unless=claim.unless or self.unless).judge(self.low, self.high, self.predicts)


COLUMNS = list(EvidenceRow._fields)
FIGURES = ["value", "low", "high", "published", "seeds", "fewest_seeds", "cost", "rival_cost"]
TEXTS = ["contrast", "by_model", "reason", "unless", "withheld"]


def unless_too_short(by_claim: Mapping[str, Evidence], effort: pd.DataFrame) -> dict[str, Evidence]:
    """Withhold every verdict if one of the trainings in `effort`, from `training_effort`, took too few steps."""
    steps = effort.steps.min()
    if effort.empty or steps >= FEWEST_STEPS:
        return dict(by_claim)
    reason = f"a training took only {steps:.0f} of the {FEWEST_STEPS} steps that a verdict needs"
    return {claim: evidence._replace(withheld=reason) for claim, evidence in by_claim.items()}


def evidence_frame(by_claim: Mapping[str, Evidence], measure: str) -> pd.DataFrame:
    """Return a frame with an `EvidenceRow` for each claim."""
    rows = [_as_row(claim, measure, evidence) for claim, evidence in by_claim.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def evidence_rows(frame: pd.DataFrame) -> list[EvidenceRow]:
    """Return the rows of a frame that has the `COLUMNS`."""
    return [EvidenceRow(*values) for values in frame.itertuples(index=False)]


def _as_row(claim: str, measure: str, evidence: Evidence) -> EvidenceRow:
    parts = [evidence.contrast] if isinstance(evidence.contrast, Contrast) else evidence.contrast
    # Both pass a NaN on, so a part that is missing leaves the claim open.
    least_favourable = np.min if evidence.predicts == "higher" else np.max
    value, low, high, published = least_favourable([[*part.estimate, part.published] for part in parts], axis=0)
    return EvidenceRow(
        claim=claim,
        measure=measure,
        predicts=evidence.predicts,
        value=value,
        low=low,
        high=high,
        published=published,
        seeds=min(part.seeds for part in parts),
        fewest_seeds=min(min(part.seeds, part.fewest_seeds) for part in parts),
        cost=evidence.cost.value if evidence.cost else np.nan,
        rival_cost=evidence.rival_cost.value if evidence.rival_cost else np.nan,
        contrast=evidence.text,
        by_model=_by_model(evidence.by_model or {}),
        reason=next((part.reason for part in parts if part.reason), ""),
        unless=evidence.unless,
        withheld=evidence.withheld,
    )


def _by_model(parts: Mapping[str, Contrast]) -> str:
    """Give each model's figure in a sentence, if there are several models and each has one."""
    if len(parts) < 2 or any(part.reason for part in parts.values()):
        return ""
    names = short_names(parts)
    texts = []
    for model, part in parts.items():
        value, low, high = part.estimate
        texts.append(f"{names[model]} {signed(value, 2)} {interval_text(low, high, 2)}".strip())
    return f"By model: {'; '.join(texts)}."


def evidence_table(
    name: str, by_claim: Mapping[str, Evidence], quality: str = "", *, measure: str = "paper", is_retest: bool = False
) -> Shown:
    """Show the contrast and the verdict for each claim, and hand the figures to the front page, which links here.

    Args:
        name: What the table's files are named after, as in `tables/claims-NAME.csv`.
        by_claim: The evidence for each claim, by the claim's key in `CLAIMS`.
        quality: What the costs are changes in, such as "LM score". Without it, the table has no column for them.
        measure: Whether this is evidence on the "paper" measure or on the "controlled" one.
        is_retest: Whether another section gives these claims their verdicts, so that the front page must keep those.
    """
    frame = evidence_frame(by_claim, measure)
    header = [["Claim"], ["Contrast"], ["Result"], ["Verdict"]]
    numeric = [False, False, True, False]
    if quality:
        header.append([f"Change in {quality}"])
        numeric.append(True)
    body: list[Row] = []
    for row in evidence_rows(frame):
        cells = [[row.claim], _contrast_cell(row), result_cell(row), _verdict_cell(row)]
        if quality:
            cells.append(_cost_cell(row))
        body.append(cells)
    caption = "The contrast that each claim's verdict rests on, with its 95% interval."
    shown = render(header, body, numeric, frame, f"claims-{name}", caption)
    records = [] if is_retest else json.loads(frame.to_json(orient="records", double_precision=15))
    return replace(shown, html=f'<div id="{ANCHORS[measure]}">{shown.html}</div>', claims=records)


def seeds_text(row: EvidenceRow) -> str:
    """Say how many seeds the contrast has, as in "3 seeds", or "1 to 3 seeds" if one of its trainings has fewer."""
    fewest = f"{row.fewest_seeds:.0f} to " if row.fewest_seeds < row.seeds else ""
    return f"{fewest}{row.seeds:.0f} seeds"


def result_cell(row: EvidenceRow) -> Cell:
    """Return a cell with the contrast, its interval and seeds, or why it was not run; and then any published figure."""
    if pd.isna(row.value):
        lines = [NOT_RUN, row.reason]
    else:
        seeds = seeds_text(row) if row.seeds > 1 else "one seed: items only"
        lines = [signed(row.value, 2), interval_text(row.low, row.high, 2), seeds]
    if pd.notna(row.published):
        lines.append(f"published: {signed(row.published, 2)}")
    return [line for line in lines if line]


def _contrast_cell(row: EvidenceRow) -> Cell:
    lines = [f"{row.contrast}.", f"{row.predicts.capitalize()} favours the claim."]
    if row.by_model:
        lines.append(row.by_model)
    return lines


def _verdict_cell(row: EvidenceRow) -> Cell:
    claim = CLAIMS[row.claim].by_measure().get(row.measure) if row.claim in CLAIMS else None
    if claim is None:
        return ["none"]
    return [row.judge(claim).verdict, f"It needs {claim.needs(row.predicts)}."]


def _cost_cell(row: EvidenceRow) -> Cell:
    lines = [NOT_RUN if pd.isna(row.cost) else signed(row.cost, 2)]
    if pd.notna(row.rival_cost):
        lines.append(f"set against: {signed(row.rival_cost, 2)}")
    return lines
