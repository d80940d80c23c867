"""A paper's claims: each section shows its contrasts, and the front page judges them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import Cell, Link, render, signed
from pedb_lib.study.contrasts import Contrast

HOLDS, FAILS, UNSURE = "holds", "does not hold at this scale", "cannot tell"
_COLUMNS = ["claim", "contrast", "value", "low", "high", "seeds", "published", "cost", "reason"]


class Claim(NamedTuple):
    text: str
    section: str
    margin: float  # the smallest effect that would matter
    no_loss: bool = False  # it says that something is no worse, and not that it is better
    allowed_cost: float | None = 0.5  # in the LM score, or in whatever its section names in that place
    unless: str = ""  # what else stands in its way, if anything


def contrast_table(name: str, contrasts: Mapping[str, tuple[str, Contrast, Contrast | None]], cost: str = "") -> Shown:
    """By claim: what is contrasted, the contrast, and the change in the measure `cost`. Positive favours the claim."""
    lines = [
        (claim, text, *of.estimate, of.seeds, of.published, paid.value if paid else None, of.reason)
        for claim, (text, of, paid) in contrasts.items()
    ]
    frame = pd.DataFrame(lines, columns=_COLUMNS)
    header = [["Claim"], ["Contrast"], ["Result"], [f"Change in {cost}"]][: 4 if cost else 3]
    body = [
        [[row.claim], [row.contrast], _evidence(row), ["not run" if pd.isna(row.cost) else signed(row.cost, 2)]][
            : len(header)
        ]
        for row in frame.itertuples()
    ]
    caption = "What the front page's verdicts rest on, with 95% intervals. A positive contrast favours the claim."
    return render(header, body, [False, False, True, True][: len(header)], frame, f"claims-{name}", caption)


def judge(claim: Claim, row: Any) -> tuple[str, str]:
    """A verdict, and a remark if it needs one."""
    if pd.isna(row.low):
        return UNSURE, "not run" if pd.isna(row.value) else "too few items for an interval"
    enough, too_little = (-claim.margin, -claim.margin) if claim.no_loss else (0, claim.margin)
    if row.low <= enough:
        return FAILS if row.high < too_little else UNSURE, ""
    if claim.allowed_cost is not None and not row.cost >= -claim.allowed_cost:
        cost = (
            "is not known"
            if pd.isna(row.cost)
            else f"is {-row.cost:.2f} points, over the limit of {claim.allowed_cost:g}"
        )
        return UNSURE, f"the interval supports it, but the cost in quality {cost}"
    if claim.unless:
        return UNSURE, f"the interval supports it, but {claim.unless}"
    return HOLDS, "by less than the margin" * (not claim.no_loss and row.high < claim.margin)


def verdict_table(
    claims: Mapping[str, Claim], contrasts: Iterable[pd.DataFrame | None], links: Mapping[str, str]
) -> Shown:
    """`contrasts` are the sections' contrast tables, and `links` the address of each section that has a page."""
    found = {str(row["claim"]): row for each in contrasts if each is not None for row in each.to_dict("records")}
    frame = pd.DataFrame([found.get(number, {}) | {"claim": number} for number in claims], columns=_COLUMNS)
    frame = frame.astype({"contrast": object}).fillna({"contrast": ""})
    body, verdicts = [], []
    for row, claim in zip(frame.itertuples(), claims.values(), strict=True):
        verdict, remark = judge(claim, row)
        verdicts.append({"text": claim.text, "margin": claim.margin, "verdict": verdict, "remark": remark})
        title = f"{row.claim}. {claim.text}"
        cells = [
            [Link(title, links[claim.section]) if claim.section in links else title, row.contrast],
            [verdict, remark],
            [*_evidence(row._replace(reason="")), f"margin: {'−' * claim.no_loss}{claim.margin:g}"],
        ]
        body.append([list(filter(None, cell)) for cell in cells])
    caption = "Each claim's contrast with its 95% interval, and the same contrast worked out from the published tables."
    data = frame.join(pd.DataFrame(verdicts))
    return render([["Claim"], ["Verdict"], ["Contrast"]], body, [False, False, True], data, "verdicts", caption)


def _evidence(row: Any) -> Cell:
    if pd.isna(row.value):
        lines = ["not run", row.reason]
    else:
        ends = "" if pd.isna(row.low) else f"[{signed(row.low, 2)}, {signed(row.high, 2)}]"
        lines = [signed(row.value, 2), ends, f"{row.seeds:.0f} seeds" if row.seeds > 1 else "one seed: items only"]
    return list(filter(None, [*lines, "" if pd.isna(row.published) else f"published: {signed(row.published, 2)}"]))
