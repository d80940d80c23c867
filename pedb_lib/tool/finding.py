"""What an audit found: the top of its page, its last words on the terminal, and its `finding.json`. No torch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from pedb_lib import __version__
from pedb_lib.display.opening import bullets, opening
from pedb_lib.display.shown import FINDING, Shown
from pedb_lib.support.names import public_name
from pedb_lib.tool.verdict import Check, Verdict, checks_html, exit_status, log_outcome

GATE = "The limits on the model as it is"
NOT_CHECKED = "What was not checked"
NEXT_STEPS = "What to do next"


@dataclass(frozen=True)
class Finding:
    """An audit's result. Its texts are plain text, and are shared as they are, so they must quote nothing private.

    Attributes:
        model: The model as the user named it. Only its public name is shown.
        sentences: The finding in plain words, for a reader with no background in ML. The first is the headline.
        scope: On which texts it was found, in one or two sentences.
        not_checked: What the audit says nothing about.
        next_steps: What the reader should do.
        figures: The numbers behind it, in a form that JSON can hold. NaN becomes null.
        verdict: The checks on a changed model, if there is one.
        gate: The checks on the model as it is.
    """

    model: str
    sentences: Sequence[str]
    scope: str
    not_checked: Sequence[str]
    next_steps: Sequence[str]
    figures: Mapping[str, object]
    verdict: Verdict | None = None
    gate: Sequence[Check] = ()

    def show(self) -> Shown:
        """Show the top of the page, and log the finding, from which `pedb audit` prints it and exits."""
        status = exit_status(self.verdict, self.gate)
        log_outcome(self._lines(), status)
        return Shown(self._html(), {FINDING: self._json(status)})

    def _html(self) -> str:
        parts = [opening(f"An audit of {public_name(self.model)}", [*self.sentences, self.scope])]
        if self.gate:
            parts.append(f"<h2>{GATE}</h2>{checks_html(self.gate)}")
        if self.verdict:
            parts.append(f"<h2>The verdict on the changed model</h2>{self.verdict.html}")
        parts.append(bullets(NOT_CHECKED, self.not_checked))
        parts.append(bullets(NEXT_STEPS, self.next_steps))
        return "".join(parts)

    def _lines(self) -> list[str]:
        lines = [*self.sentences, self.scope]
        if self.verdict:
            lines += ["", *self.verdict.lines]
        gate = [check.line for check in self.gate]
        for heading, items in {GATE: gate, NOT_CHECKED: self.not_checked, NEXT_STEPS: self.next_steps}.items():
            if items:
                lines += ["", f"{heading}:", *(f"- {item}" for item in items)]
        return lines

    def _json(self, status: int) -> str:
        verdict = None
        if self.verdict:
            verdict = {
                "advice": self.verdict.advice,
                "passes": self.verdict.passes,
                "checks": [check._asdict() for check in self.verdict.checks],
                "remark": self.verdict.remark,
            }
        record = {
            "model": public_name(self.model),
            "date": date.today().isoformat(),
            "pedb": __version__,
            "sentences": self.sentences,
            "scope": self.scope,
            "gate": [check._asdict() for check in self.gate],
            "verdict": verdict,
            "exit_status": status,
            "not_checked": self.not_checked,
            "next_steps": self.next_steps,
            "figures": dict(self.figures),
        }
        # Python writes NaN and Infinity, which JSON lacks, so they are read back as null.
        loose = json.dumps(record, default=lambda numpy_value: numpy_value.tolist())
        strict = json.loads(loose, parse_constant=lambda _: None)
        return json.dumps(strict, indent=1, ensure_ascii=False) + "\n"
