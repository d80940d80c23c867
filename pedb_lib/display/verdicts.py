"""The verdicts on the papers' claims, as a section opens with them and as the front page lists them."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from pedb_lib.display.evidence import (
    ANCHORS,
    COLUMNS,
    FIGURES,
    TEXTS,
    Evidence,
    evidence_frame,
    result_cell,
    seeds_text,
)
from pedb_lib.display.prose import listed
from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import Cell, render, signed
from pedb_lib.stats.claims import FAILS, HOLDS, MEASURES, NOT_RUN, UNSURE, Claim

_STYLES = {HOLDS: "holds", FAILS: "fails"}
_OUTCOMES = {  # what the verdicts that a claim has, leaving aside "cannot tell", come to
    frozenset([HOLDS]): ("holds", "hold"),
    frozenset([FAILS]): ("does not hold at our scale", "do not hold at our scale"),
    frozenset([HOLDS, FAILS]): ("depends on the measure", "depend on the measure"),
    frozenset(): ("remains open", "remain open"),
}
_UNITS = {  # of a cost, for a reader who does not know the measure
    "LM score": " points of quality as a language model (the LM score)",
    "STS-B": " points of quality as an encoder (STS-B)",
    "gender knowledge": " points of accuracy on pronouns",
}


class _Judged(NamedTuple):
    """One claim on one measure."""

    claim: Claim
    row: Any  # of the evidence
    verdict: str
    remark: str

    @property
    def unit(self) -> str:
        return _UNITS.get(self.claim.quality, f" in {self.claim.quality}")

    @property
    def caveats(self) -> str:
        """What must be read after the verdict: its remark, and a cost that is large enough to matter."""
        is_costly = self.claim.allowed_cost is not None and self.row.cost < -self.claim.allowed_cost
        cost = f" As a side effect, the training costs {-self.row.cost:.1f}{self.unit}." if is_costly else ""
        return f": {self.remark}.{cost}" if self.remark and self.verdict != NOT_RUN else f".{cost}"


def _judge(claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None]) -> dict[str, list[_Judged]]:
    """Each claim on each of its measures. One without evidence reads as not run."""
    rows = (row for frame in evidence if frame is not None for row in frame.to_dict("records"))
    found = {(str(row["claim"]), row["measure"]): row for row in rows}
    tests = {(number, name): each for number, claim in claims.items() for name, each in claim.by_measure().items()}
    records = [found.get(key, {}) | {"claim": key[0], "measure": key[1]} for key in tests]
    frame = pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(FIGURES, float))
    frame[TEXTS] = frame[TEXTS].map(lambda text: text if isinstance(text, str) else "")
    judged: dict[str, list[_Judged]] = {number: [] for number in claims}
    for row, claim in zip(frame.itertuples(index=False), tests.values(), strict=True):
        claim = claim._replace(unless=claim.unless or row.unless)
        outcome = (NOT_RUN, row.reason) if pd.isna(row.value) else claim.judge(row.low, row.high, row.predicts)
        judged[row.claim].append(_Judged(claim, row, *outcome))
    return judged


def answers(claims: Mapping[str, Claim], by_claim: Mapping[str, Evidence], *, measure: str = "paper") -> Shown:
    """A line for each verdict that a section's evidence allows, to open the section with."""
    judged, lines = _judge(claims, [evidence_frame(by_claim, measure)]), []
    for each in (each for number in by_claim for each in judged[number] if each.row.measure == measure):
        link = f'<a href="#{ANCHORS[measure]}">{each.verdict.capitalize()}</a>'
        verdict = f"{link} on {MEASURES[measure]}{escape(each.caveats)}"
        lines.append(f"<li>Claim {escape(each.row.claim)}: <em>{escape(each.claim.text)}</em>. {verdict}</li>")
    return Shown(f"<ul>{''.join(lines)}</ul>")


def tally(claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None]) -> str:
    """How many claims held, and how many of those the controlled measure confirms."""
    judged = _judge(claims, evidence).values()
    outcomes = [frozenset({each.verdict for each in tests} - {UNSURE, NOT_RUN}) for tests in judged]
    counts = {words: outcomes.count(outcome) for outcome, words in _OUTCOMES.items()}
    parts = [f"{count} {words[count > 1]}" for words, count in counts.items() if count]
    retested = [tests[1].verdict for tests in judged if len(tests) > 1 and tests[0].verdict == HOLDS]
    retested = [verdict for verdict in retested if verdict in (HOLDS, UNSURE)]
    confirmed = retested.count(HOLDS) or "none"
    doubt = f" We retested {len(retested)} of those that hold on a stricter measure, which confirms {confirmed}."
    return f"Of the papers' {len(claims)} claims, {listed(parts)}.{doubt if retested else ''}"


def verdict_table(
    claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None], links: Mapping[str, str]
) -> Shown:
    """A line for each claim, which unfolds to its figures, and then the whole as one table.

    `evidence` has the sections' evidence tables, and `links` the address of each section that has a page.
    """
    items, body, records = [], list[list[Cell]](), []
    for number, tests in _judge(claims, evidence).items():
        title, labels = f"{number}. {claims[number].text}", " ".join(map(_label, tests))
        details = "".join(_details(each, links) for each in tests)
        summary = f"<summary><strong>{escape(title)}.</strong><br>{labels}</summary>"
        items.append(f'<details class="claim">{summary}{details}</details>')
        cells = {each.row.measure: _cell(each) for each in tests}
        body.append([[title], *(cells.get(name, ["none"]) for name in MEASURES)])
        for claim, row, verdict, remark in tests:
            records.append(
                row._asdict() | {"text": claim.text, "margin": claim.margin, "verdict": verdict, "remark": remark}
            )
    caption = "Each claim's verdicts, with the contrast and its 95% interval."
    header = [["Claim"], *([f"On {text}"] for text in MEASURES.values())]
    table = render(header, body, [False] * len(header), pd.DataFrame(records), "verdicts", caption)
    folded = f'<details class="claim"><summary>All the verdicts as one table</summary>{table.html}</details>'
    return Shown("".join([*items, folded]), table.files)


def _label(judged: _Judged) -> str:
    text = f"<b>{judged.verdict}</b> on {MEASURES[judged.row.measure]}{escape(judged.caveats)}"
    return f'<span class="verdict {_STYLES.get(judged.verdict, "open")}">{text}</span>'


def _details(judged: _Judged, links: Mapping[str, str]) -> str:
    page = links.get(judged.claim.section)
    link = f' <a href="{escape(page)}#{ANCHORS[judged.row.measure]}">See the evidence.</a>' if page else ""
    return f"<p><em>On {MEASURES[judged.row.measure]}.</em> {escape(_figures(judged))}{link}</p>"


def _figures(judged: _Judged) -> str:
    """The contrast in whole sentences."""
    row = judged.row
    if judged.verdict == NOT_RUN:
        return f"It was not run: {row.reason}." if row.reason else "It was not run."
    scale = f"{seeds_text(row)} and the items" if row.seeds > 1 else "the items, with one seed"
    interval = f" (95% interval {signed(row.low, 2)} to {signed(row.high, 2)}, over {scale})" * pd.notna(row.low)
    sentences = [f"{row.contrast}: {signed(row.value, 2)}{interval}.", row.by_model]
    sentences += [] if pd.isna(row.published) else [f"The published figures give {signed(row.published, 2)}."]
    sentences += [f"The claim needs {judged.claim.needs(row.predicts)}."]
    sentences += [] if pd.isna(row.cost) else [f"Its side effect is {signed(row.cost, 2)}{judged.unit}."]
    sentences += [] if pd.isna(row.rival_cost) else [f"For the runs set against it, it is {signed(row.rival_cost, 2)}."]
    return " ".join(filter(None, sentences))


def _cell(judged: _Judged) -> Cell:
    lines = result_cell(judged.row)
    return lines if judged.verdict == NOT_RUN else [judged.verdict, " ".join(lines[:2])]
