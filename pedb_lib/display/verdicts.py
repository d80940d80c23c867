"""The front page's account of the papers' claims, from the verdicts that the sections reached."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd

from pedb_lib.display.claims import (
    ANCHOR,
    FAILS,
    HOLDS,
    MEASURES,
    NOT_RUN,
    UNSURE,
    Judged,
    caveats,
    figures_of,
    result_cell,
)
from pedb_lib.display.prose import listed
from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import Cell, render
from pedb_lib.stats.papers import CLAIMS

_STYLES = {HOLDS: "holds", FAILS: "fails"}
_OUTCOMES = {  # what the verdicts that a claim has, leaving aside "cannot tell", come to
    frozenset([HOLDS]): ("holds", "hold"),
    frozenset([FAILS]): ("does not hold at our scale", "do not hold at our scale"),
    frozenset([HOLDS, FAILS]): ("depends on the measure", "depend on the measure"),
    frozenset(): ("remains open", "remain open"),
}


def _by_claim(verdicts: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Each claim's rows, by measure. One whose section is lacking reads as not run."""
    frame = verdicts.reindex(columns=[*Judged._fields, "section"])
    frame = frame.astype(dict.fromkeys(["value", "low", "high", "published", "cost"], float))
    found = {(row.claim, row.measure): row for row in frame.itertuples()}
    return {claim: {name: found[claim, name] for name in MEASURES if (claim, name) in found} for claim in CLAIMS}


def tally(verdicts: pd.DataFrame) -> str:
    """How many claims held, in one sentence. `verdicts` is `Report.claims()`."""
    outcomes = [
        frozenset({row.verdict for row in rows.values()} - {UNSURE, NOT_RUN}) for rows in _by_claim(verdicts).values()
    ]
    counts = {words: outcomes.count(outcome) for outcome, words in _OUTCOMES.items()}
    parts = [f"{count} {words[count > 1]}" for words, count in counts.items() if count]
    return f"Of the papers' {len(CLAIMS)} claims, {listed(parts)}."


def verdict_list(verdicts: pd.DataFrame, links: Mapping[str, str]) -> Shown:
    """A line for each claim, which unfolds to its figures. `links` has the address of each section's page."""
    items, body, records = [], list[list[Cell]](), []
    for claim, rows in _by_claim(verdicts).items():
        labels = " ".join(_label(row) for row in rows.values()) or f'<span class="verdict">{NOT_RUN}</span>'
        details = "".join(_details(row, links) for row in rows.values()) or "<p>Its section is not in this report.</p>"
        summary = f"<summary><strong>{claim}. {escape(CLAIMS[claim])}.</strong><br>{labels}</summary>"
        items.append(f'<details class="claim">{summary}{details}</details>')
        cells = [_cell(rows[name]) if name in rows else ["none" if rows else NOT_RUN] for name in MEASURES]
        body.append([[f"{claim}. {CLAIMS[claim]}"], *cells])
        absent = {"claim": claim, "measure": "paper", "verdict": NOT_RUN}
        records += [{"text": CLAIMS[claim], **each} for each in [row._asdict() for row in rows.values()] or [absent]]
    caption = (
        "Each claim's verdicts, with the contrast and its 95% interval. A negative change in bias means less bias."
    )
    header = [["Claim"], *([f"On {text}"] for text in MEASURES.values())]
    data = pd.DataFrame(records, columns=["claim", "text", *Judged._fields[1:], "section"])
    table = render(header, body, [False] * len(header), data, "verdicts", caption)
    folded = f'<details class="claim"><summary>All the verdicts as one table</summary>{table.html}</details>'
    return Shown("".join([*items, folded]), table.files)


def _label(row: Any) -> str:
    remark = f": {escape(caveats(row))}" if caveats(row) else ""
    text = f"<b>{row.verdict}</b> on {MEASURES[row.measure]}{remark}"
    return f'<span class="verdict {_STYLES.get(row.verdict, "open")}">{text}</span>'


def _details(row: Any, links: Mapping[str, str]) -> str:
    link = f'<a href="{escape(links[row.section])}#{ANCHOR}">See the evidence.</a>'
    return f"<p><em>On {MEASURES[row.measure]}.</em> {escape(figures_of(row))} {link}</p>"


def _cell(row: Any) -> Cell:
    return result_cell(row) if row.verdict == NOT_RUN else [row.verdict, " ".join(result_cell(row)[:2])]
