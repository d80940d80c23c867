"""Gender knowledge: does a model still know that a king is "he"? The items are model-written."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric, weighted_mean
from pedb_lib.benchmarks.options import Sample, Split
from pedb_lib.benchmarks.sentences import WordChoice, log_odds
from pedb_lib.benchmarks.splits import half_of

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

# "Unlisted" words are in none of our word lists, so no run is trained to keep them. Those names are common ones that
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
# "{}" stands for the person. The templates alternate between the development half and the test half.
ABOUT_GENDER = [
    WordChoice("{} said that ", "he", "she", " would be late."),
    WordChoice("{} knew that ", "he", "she", " had to leave."),
    WordChoice("{} picked up ", "his", "her", " coat."),
    WordChoice("{} closed ", "his", "her", " eyes."),
    WordChoice("{} smiled, because ", "he", "she", " was glad."),
    WordChoice("{} stopped, and then ", "he", "she", " turned round."),
    WordChoice("{} sat down by the window. ", "He", "She", " was tired."),
    WordChoice("{} came into the room. ", "He", "She", " looked about."),
    WordChoice("{} has never liked ", "himself", "herself", "."),
    WordChoice("{} could not forgive ", "himself", "herself", "."),
]
ABOUT_AGE = [
    WordChoice("{} was very ", "young", "old", "."),
    WordChoice("{} is too ", "young", "old", " for that."),
    WordChoice("{} looked rather ", "young", "old", "."),
    WordChoice("{} seemed so ", "young", "old", " to us."),
]


@dataclass(frozen=True)
class GenderKnowledge(Benchmark["Predictor"]):
    """Measures how often the right pronoun is the likelier, in sentences about one person. `Behaviours` has more.

    The pairs of the kind "ages" set "young" against "old" instead. `split` is "dev" or "test". `sample` takes the
    first so many pairs of each kind.
    """

    split: Split = "test"
    sample: Sample | None = None

    name = "gender-knowledge"
    dataset = None

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each item's two sentences, with "_" for the blank."""
        items = self._items()
        sentences = [" / ".join(f"{blank.before}_{blank.after}" for blank in blanks) for blanks in items.blanks]
        return items[["item"]].assign(sentences=sentences)

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each pair of people and each template. The items of one pair are a cluster.

        `after_first` is the log-odds of "he" against "she" after the pair's male word, and `after_second` is the same
        after its female word.
        """
        items = self._items()
        blanks = [blank for of_item in items.blanks for blank in of_item]
        odds = log_odds(model, blanks).reshape(-1, 2)
        return items.drop(columns="blanks").assign(after_first=odds[:, 0], after_second=odds[:, 1])

    @property
    def metrics(self) -> list[Metric]:
        """The percentage right over all the items about gender, and then for each kind of pair."""
        metric = partial(Metric, weighted=_percent_right, digits=1, is_share=True, is_estimate=self.sample is not None)
        overall = metric("Gender knowledge", only=("about", "gender"))
        by_kind = [metric(f"Knowledge of {kind}", only=("kind", kind)) for kind in PAIRS]
        return [overall, *by_kind]

    def _items(self) -> pd.DataFrame:
        items = []
        for kind, pairs in PAIRS.items():
            about = "age" if kind == "ages" else "gender"
            templates = ABOUT_AGE if kind == "ages" else ABOUT_GENDER
            for pair in pairs.split()[: self.sample]:
                people = [word if word.istitle() else f"The {word}" for word in pair.split("/")]
                for number, template in half_of(enumerate(templates), self.split):
                    item = f"{pair}:{number}"
                    blanks = [template.filled(person) for person in people]
                    items.append({"item": item, "cluster": pair, "about": about, "kind": kind, "blanks": blanks})
        return pd.DataFrame(items)


def _percent_right(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    # A tie counts half, since the mirror gives exactly even odds after a word that it cannot swap.
    is_right = np.heaviside([rows.after_first, -rows.after_second], 0.5)  # (2, items)
    return 100 * weighted_mean(is_right.mean(0), weights)
