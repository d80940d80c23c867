"""A section's evidence for the papers' claims."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import Cell, ends, render, signed
from pedb_lib.stats.bootstrap import Contrast
from pedb_lib.stats.claims import NOT_RUN, Side
from pedb_lib.support.names import short_names

ANCHORS = {"paper": "evidence", "controlled": "controlled-evidence"}  # one page may have both
FIGURES = ["value", "low", "high", "published", "seeds", "fewest_seeds", "cost", "rival_cost"]
TEXTS = ["contrast", "by_model", "reason", "unless"]
COLUMNS = ["claim", "measure", "predicts", *FIGURES, *TEXTS]


class Evidence(NamedTuple):
    text: str  # what the contrast is
    contrast: Contrast | Sequence[Contrast]  # of several, the one least favourable to the claim counts
    cost: Contrast | None = None  # the change in quality of the runs that the claim favours
    rival_cost: Contrast | None = None  # and of those that it sets them against
    unless: str = ""  # what keeps the claim from holding whatever the interval, if anything
    by_model: Mapping[str, Contrast] | None = None  # a mean over models can hide that they differ
    predicts: Side = "higher"  # the side of zero that favours the claim


def evidence_frame(by_claim: Mapping[str, Evidence], measure: str) -> pd.DataFrame:
    rows = [{"claim": claim, "measure": measure, **_figures(each)} for claim, each in by_claim.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def _figures(evidence: Evidence) -> dict[str, Any]:
    parts = [evidence.contrast] if isinstance(evidence.contrast, Contrast) else evidence.contrast
    least_favourable = np.min if evidence.predicts == "higher" else np.max  # a missing one leaves the claim open
    least = least_favourable([[*part.estimate, part.published] for part in parts], axis=0)
    return {
        "predicts": evidence.predicts,
        **dict(zip(("value", "low", "high", "published"), least, strict=True)),
        "seeds": min(part.seeds for part in parts),
        "fewest_seeds": min(min(part.seeds, part.fewest_seeds) for part in parts),
        "cost": evidence.cost.value if evidence.cost else np.nan,
        "rival_cost": evidence.rival_cost.value if evidence.rival_cost else np.nan,
        "contrast": evidence.text,
        "by_model": _by_model(evidence.by_model or {}),
        "reason": next((part.reason for part in parts if part.reason), ""),
        "unless": evidence.unless,
    }


def _by_model(parts: Mapping[str, Contrast]) -> str:
    if len(parts) < 2 or any(part.reason for part in parts.values()):
        return ""
    names = short_names(parts)
    texts = (f"{names[model]} {signed(part.value, 2)} {ends(part.estimate, 2)}" for model, part in parts.items())
    return f"By model: {'; '.join(text.strip() for text in texts)}."


def evidence_table(name: str, by_claim: Mapping[str, Evidence], quality: str = "", *, measure: str = "paper") -> Shown:
    """The front page judges these figures, and links to them. `quality` names what the costs are changes in."""
    frame = evidence_frame(by_claim, measure)
    header, body = [["Claim"], ["Contrast"], ["Result"], *[[f"Change in {quality}"]] * bool(quality)], []
    for row in frame.itertuples():
        contrast = [f"{row.contrast}.", f"{row.predicts.capitalize()} favours the claim."]
        contrast += [row.by_model] if row.by_model else []
        costs = [NOT_RUN if pd.isna(row.cost) else signed(row.cost, 2)]
        costs += [] if pd.isna(row.rival_cost) else [f"set against: {signed(row.rival_cost, 2)}"]
        body.append([[row.claim], contrast, result_cell(row), costs][: len(header)])
    caption = "The contrast that each claim's verdict rests on, with its 95% interval."
    shown = render(header, body, [False, False, True, True][: len(header)], frame, f"claims-{name}", caption)
    records = json.loads(frame.to_json(orient="records", double_precision=15))
    return replace(shown, html=f'<div id="{ANCHORS[measure]}">{shown.html}</div>', claims=records)


def seeds_text(row: Any) -> str:
    fewest = f"{row.fewest_seeds:.0f} to " if row.fewest_seeds < row.seeds else ""
    return f"{fewest}{row.seeds:.0f} seeds"


def result_cell(row: Any) -> Cell:
    if pd.isna(row.value):
        lines = [NOT_RUN, row.reason]
    else:
        seeds = seeds_text(row) if row.seeds > 1 else "one seed: items only"
        lines = [signed(row.value, 2), ends(row, 2), seeds]
    lines += [] if pd.isna(row.published) else [f"published: {signed(row.published, 2)}"]
    return list(filter(None, lines))
