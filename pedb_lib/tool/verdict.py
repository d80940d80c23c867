"""An audit's verdict: whether a model is less biased, and whether the price is within stated limits. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from pedb_lib.display.prose import listed
from pedb_lib.display.shown import Shown
from pedb_lib.study import result_log

BRACKETS = "Brackets hold 95% intervals."


class Check(NamedTuple):
    text: str
    passes: bool | None  # None if it could not be made
    is_required: bool = True  # no model is exported unless it can be made
    instead: str = ""  # what the user should check if it cannot

    @property
    def line(self) -> str:
        return f"Failed. {self.text}" if self.passes is False else self.text


@dataclass(frozen=True)
class Verdict:
    """`removed` cannot be made if the original has no bias to remove. `costs` check what the model keeps."""

    removed: Check
    costs: Sequence[Check]
    is_less_biased: bool  # beyond noise, whatever the limit on `removed`
    pairs: Sequence[Check] = ()  # on the user's own sentence pairs
    remark: str = ""

    @property
    def is_damaged(self) -> bool:
        return any(check.passes is False for check in self.costs)

    @property
    def has_nothing_to_remove(self) -> bool:
        return self.removed.passes is None and all(check.passes for check in self.pairs)

    @property
    def passes(self) -> bool:
        """Only then is the model exported."""
        checks = (*self.pairs, self.removed, *self.costs)
        return all(check.passes or (check.passes is None and not check.is_required) for check in checks)

    @property
    def fails(self) -> bool:
        return not (self.passes or self.has_nothing_to_remove)

    @property
    def is_debiased(self) -> bool:
        return self.passes and self.is_less_biased

    @property
    def advice(self) -> str:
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
        checks = [check.line for check in (*self.pairs, self.removed, *self.costs)]
        return [self.advice, *checks, f"{BRACKETS} {self.remark}".strip()]

    def show(self) -> Shown:
        """For the page. `pedb audit` also prints it, and exits by it."""
        result_log.write("verdict", {"lines": self.lines, "fails": self.fails})
        advice, *details = map(escape, self.lines)
        return Shown(f"<p><strong>{advice}</strong></p><ul>{''.join(f'<li>{line}</li>' for line in details)}</ul>")
