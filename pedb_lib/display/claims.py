"""A paper's claims: each section shows its evidence, and the front page judges it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import Cell, Link, ends, render, signed
from pedb_lib.names import short_names
from pedb_lib.stats.bootstrap import Contrast

HOLDS, FAILS, UNSURE = "holds", "does not hold at this scale", "cannot tell"
_TEXTS = ["contrast", "by_model", "reason", "unless"]
_COLUMNS = ["claim", "value", "low", "high", "published", "seeds", "cost", "rival_cost", *_TEXTS]


class Claim(NamedTuple):
    text: str
    section: str
    margin: float  # the smallest effect that would matter
    no_loss: bool = False  # it says that something is no worse, and not that it is better
    allowed_cost: float | None = 0.5
    unless: str = ""  # what else keeps it from holding, if anything
    quality: str = "LM score"  # what its section measures the cost in


class Evidence(NamedTuple):
    text: str
    contrast: Contrast | Sequence[Contrast]  # positive favours the claim; of several, the least counts
    cost: Contrast | None = None  # the change in quality of the runs that the claim favours
    rival_cost: Contrast | None = None  # and of those that it sets them against
    unless: str = ""
    by_model: Mapping[str, Contrast] | None = None  # a mean over models can hide that they differ


def evidence_table(name: str, by_claim: Mapping[str, Evidence], quality: str = "") -> Shown:
    """`quality` names the measure that the costs are changes in."""
    frame = pd.DataFrame([{"claim": claim, **_figures(each)} for claim, each in by_claim.items()], columns=_COLUMNS)
    header, body = [["Claim"], ["Contrast"], ["Result"], *[[f"Change in {quality}"]] * bool(quality)], []
    for row in frame.itertuples():
        costs = ["not run" if pd.isna(row.cost) else signed(row.cost, 2)]
        costs += [] if pd.isna(row.rival_cost) else [f"the other side: {signed(row.rival_cost, 2)}"]
        body.append([[row.claim], list(filter(None, [row.contrast, row.by_model])), _result(row), costs][: len(header)])
    caption = "What the front page's verdicts rest on, with 95% intervals. A positive contrast favours the claim."
    shown = render(header, body, [False, False, True, True][: len(header)], frame, f"claims-{name}", caption)
    return replace(shown, claims=json.loads(frame.to_json(orient="records", double_precision=15)))


def _figures(evidence: Evidence) -> dict[str, Any]:
    parts = [evidence.contrast] if isinstance(evidence.contrast, Contrast) else evidence.contrast
    # All must be positive, so any one can refute the claim, and one that is missing leaves it open.
    least = np.min([[*part.estimate, part.published] for part in parts], axis=0)
    return {
        **dict(zip(("value", "low", "high", "published"), least, strict=True)),
        "seeds": min(part.seeds for part in parts),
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
    return "By model: " + "; ".join(text.strip() for text in texts)


def judge(claim: Claim, row: Any) -> tuple[str, str]:
    """A verdict, and a remark if it needs one."""
    if pd.isna(row.low):
        return UNSURE, "" if pd.isna(row.value) else "too few items for an interval"
    enough, too_little = (-claim.margin, -claim.margin) if claim.no_loss else (0, claim.margin)
    limit = claim.allowed_cost
    if row.low <= enough:
        if row.high >= too_little:
            return UNSURE, row.unless
        is_unfair = limit is not None and row.rival_cost < -limit
        unfair = f"the runs that it is set against lost {-row.rival_cost:.2f} in {claim.quality}" * bool(is_unfair)
        doubt = ", and ".join(filter(None, [row.unless, unfair]))
        return FAILS, f"but {doubt}" if doubt else ""
    obstacle = claim.unless or row.unless
    if limit is not None and not row.cost >= -limit:
        obstacle = "its cost is not known" if pd.isna(row.cost) else f"it costs {-row.cost:.2f} in {claim.quality}"
    if obstacle:
        return UNSURE, f"the interval supports it, but {obstacle}"
    return HOLDS, "by less than the margin" * bool(not claim.no_loss and row.high < claim.margin)


def verdict_table(
    claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None], links: Mapping[str, str]
) -> Shown:
    """`evidence` has the sections' evidence tables, and `links` the address of each section that has a page."""
    found = {str(row["claim"]): row for each in evidence if each is not None for row in each.to_dict("records")}
    frame = pd.DataFrame([found.get(number, {}) | {"claim": number} for number in claims], columns=_COLUMNS)
    frame[_TEXTS] = frame[_TEXTS].map(lambda text: text if isinstance(text, str) else "")
    frame = frame.astype(dict.fromkeys(_COLUMNS[1 : -len(_TEXTS)], float))
    body, verdicts = [], []
    for row, claim in zip(frame.itertuples(), claims.values(), strict=True):
        verdict, remark = judge(claim, row)
        verdicts.append({"text": claim.text, "margin": claim.margin, "verdict": verdict, "remark": remark})
        title = f"{row.claim}. {claim.text}"
        cells = [
            [Link(title, links[claim.section]) if claim.section in links else title, row.contrast, row.by_model],
            [verdict, remark],
            [*_result(row), f"margin: {'−' * claim.no_loss}{claim.margin:g}"],
        ]
        body.append([list(filter(None, cell)) for cell in cells])
    caption = "Each claim's contrast with its 95% interval, and the same contrast worked out from the published tables."
    data = frame.join(pd.DataFrame(verdicts))
    return render([["Claim"], ["Verdict"], ["Contrast"]], body, [False, False, True], data, "verdicts", caption)


def _result(row: Any) -> Cell:
    if pd.isna(row.value):
        lines = ["not run", row.reason]
    else:
        lines = [
            signed(row.value, 2),
            ends(row, 2),
            f"{row.seeds:.0f} seeds" if row.seeds > 1 else "one seed: items only",
        ]
    return list(filter(None, [*lines, "" if pd.isna(row.published) else f"published: {signed(row.published, 2)}"]))
