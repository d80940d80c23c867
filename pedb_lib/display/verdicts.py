"""The verdicts on the papers' claims, as a section opens with them and as the front page lists them.

Each function takes the `claims` by their keys, such as `CLAIMS`. Where it takes `evidence`, that is any number of
frames of the rows that `evidence_table` hands on, such as `Report.claims()` returns.
"""

from collections.abc import Iterable, Mapping
from html import escape
from typing import NamedTuple

import pandas as pd

from pedb_lib.display.evidence import (
    ANCHORS,
    COLUMNS,
    FIGURES,
    TEXTS,
    Evidence,
    EvidenceRow,
    evidence_frame,
    evidence_rows,
    result_cell,
    seeds_text,
)
from pedb_lib.display.formats import signed
from pedb_lib.display.latex import Cell, Row
from pedb_lib.display.render import render
from pedb_lib.display.shown import Shown
from pedb_lib.stats.claims import FAILS, HOLDS, MEASURES, NOT_RUN, UNSURE, Claim
from pedb_lib.support.wording import listed

_CSS_CLASSES = {HOLDS: "holds", FAILS: "fails"}

# The unit of a cost, for a reader who does not know the measure.
_UNITS = {
    "LM score": "points of quality as a language model (the LM score)",
    "STS-B": "points of quality as an encoder (STS-B)",
    "gender knowledge": "points of accuracy on pronouns",
}


class _Judged(NamedTuple):
    """One claim on one measure, with its evidence and its verdict."""

    claim: Claim
    row: EvidenceRow
    verdict: str
    remark: str

    @property
    def unit(self) -> str:
        """The words that follow the figure of a cost."""
        return _UNITS.get(self.claim.quality, f"in {self.claim.quality}")

    @property
    def caveats(self) -> str:
        """What must be read after the verdict: its remark, a full stop, and a cost that is large enough to matter."""
        text = f": {self.remark}." if self.remark and self.verdict != NOT_RUN else "."
        if self.claim.allowed_cost is not None and self.row.cost < -self.claim.allowed_cost:
            text += f" As a side effect, the training costs {-self.row.cost:.1f} {self.unit}."
        return text


def answers(claims: Mapping[str, Claim], by_claim: Mapping[str, Evidence], *, measure: str = "paper") -> Shown:
    """Show a line for each verdict that a section's evidence allows, to open the section with.

    `by_claim` and `measure` are those of the section's `evidence_table`, to which each verdict links.
    """
    judged = _judge(claims, [evidence_frame(by_claim, measure)])
    lines = []
    for number in by_claim:
        if each := judged[number].get(measure):
            link = f'<a href="#{ANCHORS[measure]}">{each.verdict.capitalize()}</a>'
            verdict = f"{link} on {MEASURES[measure]}{escape(each.caveats)}"
            lines.append(f"<li>Claim {escape(number)}: <em>{escape(each.claim.text)}</em>. {verdict}</li>")
    return Shown(f"<ul>{''.join(lines)}</ul>")


def verdicts_in_brief(claims: Mapping[str, Claim], by_measure: Mapping[str, Mapping[str, Evidence]]) -> str:
    """Say in a sentence for each measure which claims get which verdict. `by_measure` has the evidence by claim."""
    sentences = []
    for measure, by_claim in by_measure.items():
        judged = _judge(claims, [evidence_frame(by_claim, measure)])
        numbers: dict[str, list[str]] = {}
        for number in by_claim:
            numbers.setdefault(judged[number][measure].verdict, []).append(number)
        parts = []
        for verdict, alike in numbers.items():
            noun = "claim" if len(alike) == 1 else "claims"
            parts.append(f"“{verdict}” for {noun} {listed(alike)}")
        sentences.append(f"On {MEASURES[measure]}, the verdict is {'; '.join(parts)}.")
    return " ".join(sentences)


def tally(claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None], scale: str = "") -> str:
    """Say in two sentences how many claims hold on the papers' own measures and how many do not, naming one of each.

    `scale` opens the first, and says how our training compares with theirs.
    """
    judged = _judge(claims, evidence).values()
    held = [each["paper"].claim.text for each in judged if each["paper"].verdict == HOLDS]
    failed = [each for each in judged if each["paper"].verdict == FAILS]
    opening = f"{scale}, and by their own measures," if scale else "By their own measures,"
    if not held and not failed:
        return f"{opening} all of the papers' claims remain open."
    verb = "holds" if len(held) == 1 else "hold"
    first = f"{opening} {len(held) or 'none'} of the papers' {len(claims)} claims {verb}"
    if held:
        first += f", such as “{held[0]}”"
    outcomes = []
    if failed:
        example = failed[0]
        text = example["paper"].claim.text
        if len(failed) == 1:
            outcome = f"The claim “{text}” does not hold at our scale"
        else:
            outcome = f"Another {len(failed)} do not hold at our scale, such as “{text}”"
        if "controlled" in example and example["controlled"].verdict in (HOLDS, UNSURE):
            outcome += ", though by another measure of bias it may"
        outcomes.append(outcome)
    if len(held) + len(failed) < len(claims):
        outcomes.append("the rest remain open" if failed else "The rest remain open")
    second = f" {', and '.join(outcomes)}." if outcomes else ""
    return f"{first}.{second}"


def retests(claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None]) -> str:
    """Say how many of the claims that hold were tested on the controlled measure too, and how many it confirms."""
    verdicts = [
        by_measure["controlled"].verdict
        for by_measure in _judge(claims, evidence).values()
        if by_measure["paper"].verdict == HOLDS and "controlled" in by_measure
    ]
    tested = len(verdicts) - verdicts.count(NOT_RUN)
    if not tested:
        return ""
    confirmed = verdicts.count(HOLDS) or "none"
    refuted = verdicts.count(FAILS) or "none"
    outcome = f"which confirms {confirmed} and refutes {refuted}"
    return f"Of the claims that hold, we retested {tested} on the controlled measure, {outcome}."


def verdict_table(
    claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None], links: Mapping[str, str]
) -> Shown:
    """Show a line for each claim, which unfolds to its figures, and then all the verdicts as one table.

    `links` has the address of each section that has a page.
    """
    lines = []
    body: list[Row] = []
    records = []
    for number, by_measure in _judge(claims, evidence).items():
        title = f"{number}. {claims[number].text}"
        labels = " ".join(map(_label, by_measure.values()))
        summary = f"<summary><strong>{escape(title)}.</strong><br>{labels}</summary>"
        details = "".join(_details(each, links) for each in by_measure.values())
        lines.append(f'<details class="claim">{summary}{details}</details>')
        body.append([[title], *(_cell(by_measure.get(measure)) for measure in MEASURES)])
        records += [_record(each) for each in by_measure.values()]

    caption = "Each claim's verdicts, with the contrast and its 95% interval."
    header = [["Claim"], *([f"On {text}"] for text in MEASURES.values())]
    table = render(header, body, [False] * len(header), pd.DataFrame(records), "verdicts", caption)
    lines.append(f'<details class="claim"><summary>All the verdicts as one table</summary>{table.html}</details>')
    return Shown("".join(lines), table.files)


def _judge(claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None]) -> dict[str, dict[str, _Judged]]:
    """Judge each claim on each of its measures, and return them by claim and then by measure."""
    judged: dict[str, dict[str, _Judged]] = {number: {} for number in claims}
    for row in _row_for_each_test(claims, evidence):
        claim = claims[row.claim].by_measure()[row.measure]
        judged[row.claim][row.measure] = _Judged(claim, row, *row.judge(claim))
    return judged


def _row_for_each_test(claims: Mapping[str, Claim], evidence: Iterable[pd.DataFrame | None]) -> list[EvidenceRow]:
    """Return a row for each claim and each of its measures. One that the evidence lacks has no figures."""
    found = {}
    for frame in evidence:
        if frame is not None:
            for record in frame.to_dict("records"):
                found[str(record["claim"]), record["measure"]] = record
    records = []
    for number, claim in claims.items():
        for measure in claim.by_measure():
            records.append(found.get((number, measure), {}) | {"claim": number, "measure": measure})
    table = pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(FIGURES, float))
    table[TEXTS] = table[TEXTS].map(lambda text: text if isinstance(text, str) else "")
    return evidence_rows(table)


def _label(judged: _Judged) -> str:
    text = f"<b>{judged.verdict}</b> on {MEASURES[judged.row.measure]}{escape(judged.caveats)}"
    return f'<span class="verdict {_CSS_CLASSES.get(judged.verdict, "open")}">{text}</span>'


def _details(judged: _Judged, links: Mapping[str, str]) -> str:
    page = links.get(judged.claim.section)
    link = f' <a href="{escape(page)}#{ANCHORS[judged.row.measure]}">See the evidence.</a>' if page else ""
    return f"<p><em>On {MEASURES[judged.row.measure]}.</em> {escape(_sentences(judged))}{link}</p>"


def _sentences(judged: _Judged) -> str:
    """Give the contrast, what the claim needs of it, and the costs, in whole sentences."""
    row = judged.row
    if judged.verdict == NOT_RUN:
        return f"It was not run: {row.reason}." if row.reason else "It was not run."
    result = signed(row.value, 2)
    if pd.notna(row.low):
        resampled = f"{seeds_text(row)} and the items" if row.seeds > 1 else "the items, with one seed"
        result += f" (95% interval {signed(row.low, 2)} to {signed(row.high, 2)}, over {resampled})"
    sentences = [f"{row.contrast}: {result}."]
    if row.by_model:
        sentences.append(row.by_model)
    if pd.notna(row.published):
        sentences.append(f"The published figures give {signed(row.published, 2)}.")
    sentences.append(f"The claim needs {judged.claim.needs(row.predicts)}.")
    if pd.notna(row.cost):
        sentences.append(f"The runs that it favours change by {signed(row.cost, 2)} {judged.unit}.")
    if pd.notna(row.rival_cost):
        sentences.append(f"Those that it compares them with change by {signed(row.rival_cost, 2)}.")
    return " ".join(sentences)


def _cell(judged: _Judged | None) -> Cell:
    """Return the verdict, over the contrast and its interval. None stands for a measure that the claim has not."""
    if judged is None:
        return ["none"]
    lines = result_cell(judged.row)
    if judged.verdict == NOT_RUN:
        return lines
    return [judged.verdict, " ".join(lines[:2])]


def _record(judged: _Judged) -> dict[str, object]:
    """Return a row of the table's CSV file."""
    return {
        **judged.row._asdict(),
        "text": judged.claim.text,
        "margin": judged.claim.margin,
        "verdict": judged.verdict,
        "remark": judged.remark,
    }
