"""The distilled mirror: plain weights that predict as the mirror does, in one pass. See docs/mirror.md."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from pedb_lib.errors import PedbError

Share = Annotated[float, Field(gt=0, le=1)]

LABEL = "Distilled mirror"
RATE = 0.1
LOADS_WITH = "transformers"
CONTROL = "placebo"
VERSIONS = ("trainer", "consistency")
VERSION = 1
SETTINGS = {
    "strength": (Share, 1.0),  # how much of the groups is taken out of the word vectors
    "merging": (bool, True),  # counterparts such as "he" and "she" share a vector, and do not just lose a direction
    "unlisted": (bool, True),  # words that resemble the listed ones are marked too
    "head_share": (Share, 0.25),  # of each layer's attention heads, which carry the marks
    "lean_weight": (NonNegativeFloat, 6.0),  # of the listed words' log-odds, against the whole distribution
    "emphasis": (PositiveFloat, 1.4),  # on the wanted log-odds, which a regression would understate
}


def check(run: Any) -> None:
    if run.cda != "english":
        raise PedbError("The distilled mirror needs cda='english'.")


def tune(network: Any, context: Any) -> None:
    from pedb_lib.channel.edits import Channel
    from pedb_lib.channel.lesson import Course
    from pedb_lib.models.predictor import Wrapper

    context.fitted = context.fitted if context.saved else Course(context).plan()
    network.channel = channel = Channel(network, context.fitted)
    model = context.model
    context.original = Wrapper(model, channel.off()(model.states), channel.off()(model.distributions))


def lesson(context: Any) -> Any:
    from pedb_lib.channel.lesson import Course

    return Course(context).lesson()


def merge(network: Any) -> None:
    network.channel.merge_into(network)
    del network.channel
