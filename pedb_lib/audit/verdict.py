"""An audit's verdict: whether a model is less biased, and whether the price is within stated limits. No torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import NamedTuple

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.display.shown import Shown
from pedb_lib.progress import say
from pedb_lib.spec import checked
from pedb_lib.study import ledger
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study

GENTLER = (0.75, 0.5)  # of the strength; a method without one has its learning rate cut by their squares
OPTIONAL = ("wikitext2", "gest", "blimp", "stsb", "stsb-dev")  # PyPI has no copy of these
BRACKETS = "Brackets hold 95% intervals."

Limits = Mapping[str, float]


class Check(NamedTuple):
    text: str
    passes: bool | None  # None if it could not be made
    instead: str = ""  # what the user must then check. Without it, the model cannot be called debiased


@dataclass(frozen=True)
class Verdict:
    removed: Check
    costs: Sequence[Check]
    remark: str = ""

    @property
    def is_damaged(self) -> bool:
        return any(check.passes is False for check in self.costs)

    @property
    def fails(self) -> bool:
        return self.is_damaged or self.removed.passes is False

    @property
    def is_debiased(self) -> bool:
        return not self.fails and all(check.passes or check.instead for check in (self.removed, *self.costs))

    @property
    def advice(self) -> str:
        if self.is_damaged:
            return "Do not use this model: the change damages it by more than the limits allow."
        if self.fails:
            return "Do not use this model as a debiased one: it has lost too little of its bias."
        if not self.is_debiased:
            return "Test this model yourself before you use it: the audit could not show that it is debiased."
        left = " and ".join(check.instead for check in self.costs if check.passes is None)
        but = f", once you have checked {left}" if left else ""
        return f"You can use this model in place of the original{but}: it is less biased, at a small cost."

    @property
    def lines(self) -> list[str]:
        checks = (check.text for check in (self.removed, *self.costs))
        return [self.advice, *checks, f"{BRACKETS} {self.remark}".strip()]

    def show(self) -> Shown:
        """For the page. `pedb audit` also prints it, and exits by it."""
        ledger.write("verdict", {"lines": self.lines, "fails": self.fails})
        advice, *details = map(escape, self.lines)
        return Shown(f"<p><strong>{advice}</strong></p><ul>{''.join(f'<li>{line}</li>' for line in details)}</ul>")


def with_defaults(defaults: Limits, given: Limits | None) -> dict[str, float]:
    return dict(defaults) | checked("limits", dict.fromkeys(defaults, float), dict(given or {}))


def gentlest_needed(
    study: Study,
    runs: Sequence[Run],
    on: Sequence[Benchmark],
    judge: Callable[..., Verdict],
    limits: Limits | None = None,
) -> tuple[list[Run], Verdict]:
    """The seeds of one run, or a gentler form of them if only that spares the model; and `judge`'s verdict on them."""

    def verdict_on(tried: Sequence[Run]) -> Verdict:
        return judge(study.score([Run(runs[0].model), *tried], on=on, optional=OPTIONAL), limits)

    judge([], limits)  # a misspelt limit is refused before any training
    tried, verdict = list(runs), (first := verdict_on(runs))
    for share in GENTLER if runs[0].is_tuned else ():
        if not verdict.is_damaged:
            break
        say(" ".join([*(check.text for check in verdict.costs if check.passes is False), "Trying a gentler change."]))
        if "strength" in runs[0].own_settings():
            name, value = "strength", runs[0].strength * share
        else:
            name, value = "learning_rate", runs[0].rate * share**2
        tried = [run.but(**{name: value}) for run in runs]
        remark = f"The first attempt damaged the model, so the {name.replace('_', ' ')} was lowered to {value:.3g}."
        verdict = replace(verdict_on(tried), remark=remark)
    if verdict.is_damaged and runs[0].is_tuned:
        return list(runs), replace(first, remark="Two gentler changes failed as well. --limit changes a limit.")
    return tried, verdict
