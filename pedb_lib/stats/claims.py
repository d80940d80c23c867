"""The papers' claims, each with the margin that was fixed for it, and the verdict that an interval allows."""

from functools import partial
from math import isnan
from typing import Literal, NamedTuple

HOLDS = "holds"
FAILS = "does not hold at this scale"
UNSURE = "cannot tell"
NOT_RUN = "not run"

MEASURES = {"paper": "the paper's measure", "controlled": "the controlled measure"}
CONTROLLED_MARGIN = 10  # in percent of the original model's controlled gap, or in points of accuracy on pronouns
FEWEST_STEPS = 20  # a shorter training is a trial of the code, and no test of a claim

# The claims are about these methods. Any others in a section, such as a user's own, play no part in its verdicts.
PARAMETER_EFFICIENT = ("prefix", "prompt", "adapter")
POST_HOC = ("sentence-debias", "self-debias")

Side = Literal["lower", "higher"]  # the side of zero on which a contrast favours its claim


class Judgement(NamedTuple):
    """A verdict on a claim, and a remark if the verdict needs one."""

    verdict: str  # HOLDS, FAILS, UNSURE or NOT_RUN
    remark: str = ""


class Claim(NamedTuple):
    """A claim of one of the papers, and the terms on which it is judged.

    Attributes:
        text: The claim, as a sentence without its full stop.
        section: The notebook that has its evidence.
        margin: The smallest effect that would matter, in the units of the claim's contrast.
        no_loss: Whether it says only that something is no worse, and not that it is better.
        allowed_cost: A loss of quality above this is named beside the verdict. With None, no loss is named.
        unless: What keeps the claim from holding whatever the interval, if anything does.
        quality: What that loss is measured in.
        controlled: The notebook that tests the claim on the controlled measure too, if one does.
    """

    text: str
    section: str
    margin: float
    no_loss: bool = False
    allowed_cost: float | None = 0.5
    unless: str = ""
    quality: str = "LM score"
    controlled: str = ""

    def by_measure(self) -> dict[str, "Claim"]:
        """Return the claim as it is tested on each of its measures, under the keys of `MEASURES`."""
        claims = {"paper": self}
        if self.controlled:
            claims["controlled"] = self._replace(
                section=self.controlled,
                margin=CONTROLLED_MARGIN,
                allowed_cost=CONTROLLED_MARGIN,
                quality="gender knowledge",
            )
        return claims

    def judge(self, low: float, high: float, predicts: Side) -> Judgement:
        """Give the verdict that the interval from `low` to `high` allows. What a method costs plays no part.

        Count an effect as positive on the side that the claim `predicts`. The claim holds if the whole interval is
        above zero, and fails if the whole of it is below the margin without that. A claim of no loss holds if the whole
        interval is above minus the margin, and fails if the whole of it is below. Otherwise one cannot tell.
        """
        if isnan(low):
            return Judgement(UNSURE, "there are too few items for an interval")
        worst = low if predicts == "higher" else -high
        best = high if predicts == "higher" else -low
        holds_above = -self.margin if self.no_loss else 0
        fails_below = -self.margin if self.no_loss else self.margin
        if worst <= holds_above:
            return Judgement(FAILS if best < fails_below else UNSURE, self.unless)
        if self.unless:
            return Judgement(UNSURE, f"the interval supports it, but {self.unless}")
        if not self.no_loss and best < self.margin:
            return Judgement(HOLDS, "the effect is smaller than the margin")
        return Judgement(HOLDS)

    def needs(self, predicts: Side) -> str:
        """Say what the contrast must be for the claim to hold, in words that follow "The claim needs"."""
        side = "above" if predicts == "higher" else "below"
        if self.no_loss:
            sign = "−" if predicts == "higher" else "+"
            return f"a figure {side} {sign}{self.margin:g}"
        return f"a figure {side} 0, and we take an effect of {self.margin:g} as large enough to matter"


_gender_claim = partial(Claim, section="04_gender", controlled="13_what_works")

CLAIMS = {
    "1": _gender_claim("Parameter-efficient methods reduce gender bias", margin=1.2),
    "2": _gender_claim("Adapter tuning removes more bias than prefix or prompt tuning", margin=0.7),
    "3": _gender_claim("Prompt tuning works better on GPT-2 than on BERT", margin=1.5),
    "4": Claim(
        "Parameter-efficient methods keep language modelling better than post-hoc methods",
        section="04_gender",
        margin=0.9,
    ),
    "5": _gender_claim(
        "Parameter-efficient methods remove as much bias as full fine-tuning, in less time and memory",
        margin=1.2,
        no_loss=True,
    ),
    "6": Claim(
        "The methods work less well on race and religion than on gender",
        section="05_race_religion",
        margin=1.2,
        controlled="14_other_groups",
    ),
    "7a": Claim(
        "Debiased models keep their knowledge of facts",
        section="06_fact_retrieval",
        margin=2,
        no_loss=True,
    ),
    "7b": Claim(
        "An adapter learns to resolve pronouns as well as full fine-tuning does",
        section="07_coreference",
        margin=5,
        no_loss=True,
    ),
    "8": Claim(
        "Short training examples remove more bias than long ones",
        section="09_corpus",
        margin=0.7,
        controlled="09_corpus",
    ),
    "9": Claim(
        "Dolci's fine-tuning lowers a sentence encoder's gender bias",
        section="10_sentence_encoders",
        margin=0.2,
        allowed_cost=1,
        quality="STS-B",
    ),
}
