"""An audit's verdict: whether a model is less biased, and whether the price is within stated limits. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from pedb_lib.display.shown import Shown
from pedb_lib.study import result_log
from pedb_lib.support.wording import listed

BRACKETS = "Brackets hold 95% intervals."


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
    def line(self) -> str:
        """The text, marked if the check failed."""
        return f"Failed. {self.text}" if self.passes is False else self.text


@dataclass(frozen=True)
class Verdict:
    """All the checks on a changed model, and the advice that follows from them.

    Attributes:
        removed: The check on how much bias was removed. It cannot be made if the original has none to remove.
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
    def _checks(self) -> list[Check]:
        return [*self.pairs, self.removed, *self.costs]

    @property
    def is_damaged(self) -> bool:
        """Whether any cost is beyond its limit."""
        return any(check.passes is False for check in self.costs)

    @property
    def has_nothing_to_remove(self) -> bool:
        """Whether the original shows no bias, and the user's own pairs raise no objection."""
        return self.removed.passes is None and all(check.passes for check in self.pairs)

    @property
    def passes(self) -> bool:
        """Whether no check failed and every required one was made. Only then is the model exported."""
        return all(check.passes or (check.passes is None and not check.is_required) for check in self._checks)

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
        return f"You can use the changed model in place of the original{condition}: it is less biased, at a small cost."

    @property
    def lines(self) -> list[str]:
        """The whole verdict as text: the advice, a line for each check, and the remark."""
        checks = [check.line for check in self._checks]
        return [self.advice, *checks, f"{BRACKETS} {self.remark}".strip()]

    def show(self) -> Shown:
        """Show the verdict on the page, and put it in the result log, from which `pedb audit` prints it and exits."""
        result_log.write("verdict", {"lines": self.lines, "fails": self.fails})
        advice, *details = map(escape, self.lines)
        items = "".join(f"<li>{line}</li>" for line in details)
        return Shown(f"<p><strong>{advice}</strong></p><ul>{items}</ul>")
