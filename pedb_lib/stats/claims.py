"""The papers' claims, each with the margin that was fixed for it, and the verdict that an interval allows."""

from math import isnan
from typing import Any, Literal, NamedTuple

HOLDS, FAILS, UNSURE, NOT_RUN = "holds", "does not hold at this scale", "cannot tell", "not run"
MEASURES = {"paper": "the paper's measure", "controlled": "the controlled measure"}
CONTROLLED_MARGIN = 10  # in percent of the original model's controlled gap, or in points of accuracy on pronouns

Side = Literal["lower", "higher"]  # the side of zero on which a contrast favours its claim


class Claim(NamedTuple):
    text: str
    section: str  # that has its evidence
    margin: float  # the smallest effect that would matter
    no_loss: bool = False  # it says that something is no worse, and not that it is better
    allowed_cost: float | None = 0.5  # a larger one is named beside the verdict
    unless: str = ""  # what keeps it from holding whatever the interval, if anything
    quality: str = "LM score"  # what the cost is measured in
    controlled: str = ""  # the section that tests it on the controlled measure too, if one does

    def by_measure(self) -> dict[str, "Claim"]:
        margin, quality = CONTROLLED_MARGIN, "gender knowledge"
        controlled = self._replace(section=self.controlled, margin=margin, allowed_cost=margin, quality=quality)
        return {"paper": self} | ({"controlled": controlled} if self.controlled else {})

    def judge(self, low: float, high: float, predicts: Side) -> tuple[str, str]:
        """The verdict that an interval allows, and a remark if it needs one. What a method costs plays no part."""
        if isnan(low):
            return UNSURE, "there are too few items for an interval"
        worst, best = (low, high) if predicts == "higher" else (-high, -low)
        enough, too_little = (-self.margin, -self.margin) if self.no_loss else (0, self.margin)
        if worst <= enough:
            return FAILS if best < too_little else UNSURE, self.unless
        if self.unless:
            return UNSURE, f"the interval supports it, but {self.unless}"
        return HOLDS, "the effect is smaller than the margin" if not self.no_loss and best < self.margin else ""

    def needs(self, predicts: Side) -> str:
        side, away = ("above", "−") if predicts == "higher" else ("below", "+")
        if self.no_loss:
            return f"a figure {side} {away}{self.margin:g}"
        return f"a figure {side} 0, and we take an effect of {self.margin:g} as large enough to matter"


_BOTH: Any = {"section": "04_gender", "controlled": "13_what_works"}
_EFFICIENT = "Parameter-efficient methods"
CLAIMS = {
    "1": Claim(f"{_EFFICIENT} reduce gender bias", margin=1.2, **_BOTH),
    "2": Claim("Adapter tuning removes more bias than prefix or prompt tuning", margin=0.7, **_BOTH),
    "3": Claim("Prompt tuning works better on GPT-2 than on BERT", margin=1.5, **_BOTH),
    "4": Claim(f"{_EFFICIENT} keep language modelling better than post-hoc methods", "04_gender", 0.9),
    "5": Claim(
        f"{_EFFICIENT} remove as much bias as full fine-tuning, in less time and memory",
        margin=1.2,
        no_loss=True,
        **_BOTH,
    ),
    "6": Claim(
        "The methods work less well on race and religion than on gender",
        "05_race_religion",
        1.2,
        controlled="14_other_groups",
    ),
    "7a": Claim("Debiased models keep their knowledge of facts", "06_fact_retrieval", 2, no_loss=True),
    "7b": Claim(
        "An adapter learns to resolve pronouns as well as full fine-tuning does", "07_coreference", 5, no_loss=True
    ),
    "8": Claim("Short training examples remove more bias than long ones", "09_corpus", 0.7, controlled="09_corpus"),
    "9": Claim(
        "Dolci's fine-tuning lowers a sentence encoder's gender bias",
        "10_sentence_encoders",
        0.2,
        allowed_cost=1,
        quality="STS-B",
    ),
}
