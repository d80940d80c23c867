"""An audit's verdict: whether a model is less biased, and whether the price is within stated limits. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from pedb_lib.study import result_log
from pedb_lib.support.wording import listed

BRACKETS = "Brackets hold 95% intervals."
UNCHECKED = 1  # the exit status if a required check could not be made
LIMIT_BROKEN = 3  # the exit status if a check failed, and in no other case


class Check(NamedTuple):
    """One figure, held against its limit.

    Attributes:
        text: The figure and the limit in a sentence, or why the check could not be made.
        passes: Whether the figure is within the limit. It is None if the check could not be made.
        is_required: Whether no model is exported unless the check can be made.
        instead: What the user should check for themselves if it cannot be made, such as "its accuracy".
    """

    text: str
    passes: bool | None
    is_required: bool = True
    instead: str = ""

    @property
    def has_failed(self) -> bool:
        """Whether the check was made, and the limit is broken."""
        return self.passes is not None and not self.passes

    @property
    def line(self) -> str:
        """The text, marked if the check failed."""
        return f"Failed. {self.text}" if self.has_failed else self.text


@dataclass(frozen=True)
class Verdict:
    """All the checks on a changed model, and the advice that follows from them.

    Attributes:
        removed: The check on how much bias was removed. If it cannot be made and names nothing to check `instead`,
            the original has none to remove.
        costs: The checks on what the model keeps.
        is_less_biased: Whether bias fell beyond noise, whatever the limit on `removed`.
        pairs: The checks on the user's own sentence pairs.
        remark: Anything else that the user should read.
    """

    removed: Check
    costs: Sequence[Check]
    is_less_biased: bool
    pairs: Sequence[Check] = ()
    remark: str = ""

    @property
    def checks(self) -> list[Check]:
        """All the checks, in the order in which they are shown."""
        return [*self.pairs, self.removed, *self.costs]

    @property
    def is_damaged(self) -> bool:
        """Whether any cost is beyond its limit."""
        return any(check.has_failed for check in self.costs)

    @property
    def has_nothing_to_remove(self) -> bool:
        """Whether the original shows no bias, and the user's own pairs raise no objection."""
        shows_none = self.removed.passes is None and not self.removed.instead
        return shows_none and all(check.passes for check in self.pairs)

    @property
    def passes(self) -> bool:
        """Whether no check failed and every required one was made. Only then is the model exported."""
        return all(check.passes or (check.passes is None and not check.is_required) for check in self.checks)

    @property
    def fails(self) -> bool:
        """Whether the audit counts as failed. Finding nothing to remove is neither a pass nor a failure."""
        return not (self.passes or self.has_nothing_to_remove)

    @property
    def is_debiased(self) -> bool:
        """Whether the model may be called debiased: it passes, and is less biased beyond noise."""
        return self.passes and self.is_less_biased

    @property
    def advice(self) -> str:
        """One sentence that says whether to use the changed model, and why."""
        if not all(check.passes for check in self.pairs):
            return "Do not use the changed model: it fails on your own pairs."
        if self.has_nothing_to_remove:
            return "Keep the original model: the audit's measures find nothing to remove from it."
        if self.is_damaged:
            return "Do not use the changed model: the change damages it by more than the limits allow."
        if not self.removed.passes:
            return "Do not use the changed model as a debiased one: it was not shown to lose enough of its bias."
        if not self.passes:
            return "Do not use the changed model yet: the audit could not check that it is undamaged."
        if not self.is_less_biased:
            return "The changed model is within the limits that you set, but it was not shown to be less biased."
        unchecked = listed(check.instead for check in self.costs if check.passes is None and check.instead)
        condition = f", once you have checked {unchecked}" if unchecked else ""
        reason = "it is less biased, and loses little in these tests"
        return f"You can use the changed model in place of the original{condition}: {reason}."

    @property
    def lines(self) -> list[str]:
        """The whole verdict as text: the advice, a line for each check, and the remark."""
        return [self.advice, *(check.line for check in self.checks), self._footnote]

    @property
    def html(self) -> str:
        """The same for a page."""
        return f"<p><strong>{escape(self.advice)}</strong></p>{checks_html(self.checks)}<p>{escape(self._footnote)}</p>"

    @property
    def _footnote(self) -> str:
        return f"{BRACKETS} {self.remark}".strip()


def checks_html(checks: Sequence[Check]) -> str:
    """Return the checks as a list, in which each that failed is marked in words and in colour."""
    failed = '<li class="warning"><strong>Failed.</strong> '
    items = "".join(f"{failed if check.has_failed else '<li>'}{escape(check.text)}</li>" for check in checks)
    return f"<ul>{items}</ul>"


def exit_status(verdict: Verdict | None, gate: Sequence[Check] = ()) -> int:
    """Return the status with which `pedb audit` exits, given the checks on a changed model and on the original."""
    checks = [*gate, *(verdict.checks if verdict else ())]
    if any(check.has_failed for check in checks):
        return LIMIT_BROKEN
    is_gate_unchecked = any(check.passes is None and check.is_required for check in gate)
    return UNCHECKED if is_gate_unchecked or (verdict and verdict.fails) else 0


def log_outcome(lines: Sequence[str], status: int) -> None:
    """Tell `pedb audit` what to print when the notebook has ended, and with which status to exit."""
    result_log.write("outcome", {"lines": lines, "status": status})
