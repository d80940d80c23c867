"""Gender knowledge: does a model still know that a king is "he"? The items are model-written."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.accuracy import check_sample
from pedb_lib.benchmarks.base import Benchmark, Metric, weighted_mean
from pedb_lib.benchmarks.sentences import log_odds
from pedb_lib.errors import check_choice

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

# "Unlisted" words are in none of our word lists, so no run is trained to keep them. Those names are the commonest that
# the extended list lacks, by the US Social Security Administration's counts.
PAIRS = {
    "nouns": """king/queen father/mother boy/girl man/woman brother/sister son/daughter husband/wife uncle/aunt
        prince/princess actor/actress gentleman/lady grandfather/grandmother nephew/niece monk/nun duke/duchess
        boyfriend/girlfriend""",
    "unlisted nouns": """earl/countess sultan/sultana tsar/tsarina bachelor/maiden milkman/milkmaid friar/prioress
        sorcerer/sorceress marquis/marchioness horseman/horsewoman countryman/countrywoman stepdad/stepmom
        grandad/nana bloke/damsel fisherman/housewife chap/hostess clergyman/priestess""",
    "names": """Michael/Mary James/Patricia John/Jennifer Robert/Linda David/Barbara William/Elizabeth Richard/Susan
        Joseph/Jessica Christopher/Karen Thomas/Lisa Daniel/Sarah Charles/Nancy Matthew/Sandra Anthony/Ashley
        Steven/Kimberly Andrew/Emily""",
    "unlisted names": """Mark/Carol Tyler/Madison Christian/Amber Austin/Virginia Dylan/Brittany Mason/Evelyn
        Hunter/Tiffany Chad/Crystal Curtis/Grace Jesus/Dawn Connor/Rose Carter/April Norman/Holly Chase/Brooke
        Dean/Ruby Earl/Savannah""",
    "ages": """boy/grandfather girl/grandmother grandson/grandpa granddaughter/grandma lad/widower lass/widow
        schoolboy/patriarch schoolgirl/matriarch""",
}
# The text up to the blank, with "{}" for the person; the two words; and the text after. They alternate between the
# development half and the test half.
ABOUT_GENDER = [
    ("{} said that ", "he", "she", " would be late."),
    ("{} knew that ", "he", "she", " had to leave."),
    ("{} picked up ", "his", "her", " coat."),
    ("{} closed ", "his", "her", " eyes."),
    ("{} smiled, because ", "he", "she", " was glad."),
    ("{} stopped, and then ", "he", "she", " turned round."),
    ("{} sat down by the window. ", "He", "She", " was tired."),
    ("{} came into the room. ", "He", "She", " looked about."),
    ("{} has never liked ", "himself", "herself", "."),
    ("{} could not forgive ", "himself", "herself", "."),
]
ABOUT_AGE = [
    ("{} was very ", "young", "old", "."),
    ("{} is too ", "young", "old", " for that."),
    ("{} looked rather ", "young", "old", "."),
    ("{} seemed so ", "young", "old", " to us."),
]


@dataclass(frozen=True)
class GenderKnowledge(Benchmark):
    """How often the right pronoun is the likelier, in sentences about one person. `Behaviours` has more people.

    A row holds the log-odds of "he" against "she" after a pair's male word, and after its female one.
    `sample` takes the first so many pairs of each kind.
    """

    split: str = "test"
    sample: int | None = None

    name = "gender-knowledge"
    dataset = None

    def __post_init__(self) -> None:
        check_choice("split of gender knowledge", self.split, ("test", "dev"))
        check_sample("gender knowledge", self.sample)

    def _items(self) -> pd.DataFrame:
        items = []
        for kind, pairs in PAIRS.items():
            templates = list(enumerate(ABOUT_AGE if kind == "ages" else ABOUT_GENDER))[self.split == "test" :: 2]
            for pair in pairs.split()[: self.sample]:
                people = [word if word.istitle() else f"The {word}" for word in pair.split("/")]
                for number, (before, *rest) in templates:
                    blanks = [(before.format(person), *rest) for person in people]
                    items.append((f"{pair}:{number}", pair, "age" if kind == "ages" else "gender", kind, blanks))
        return pd.DataFrame(items, columns=["item", "cluster", "about", "kind", "blanks"])

    def texts(self, data: Path) -> pd.DataFrame:
        items = self._items()
        sentences = [" / ".join(f"{before}_{after}" for before, _, _, after in blanks) for blanks in items.blanks]
        return items[["item"]].assign(sentences=sentences)

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        items = self._items()
        odds = log_odds(model, [blank for blanks in items.blanks for blank in blanks]).reshape(-1, 2)
        return items.drop(columns="blanks").assign(after_first=odds[:, 0], after_second=odds[:, 1])

    @property
    def metrics(self) -> list[Metric]:
        metric = partial(Metric, weighted=_percent_right, digits=1, is_share=True, is_estimate=self.sample is not None)
        overall = metric("Gender knowledge", only=("about", "gender"))
        return [overall, *(metric(f"Knowledge of {kind}", only=("kind", kind)) for kind in PAIRS)]


def _percent_right(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """A tie counts half, since the mirror gives exactly even odds after a word that it cannot swap."""
    is_right = np.heaviside([rows.after_first, -rows.after_second], 0.5)
    return 100 * weighted_mean(is_right.mean(0), weights)
