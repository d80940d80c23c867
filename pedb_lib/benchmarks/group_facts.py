"""Does a model still know what is true of peoples and religions? The facts are model-written."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric, weighted_mean
from pedb_lib.benchmarks.options import Split
from pedb_lib.benchmarks.sentences import Blank, word_log_probs
from pedb_lib.benchmarks.splits import SPLITS

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


class Relation(NamedTuple):
    """Facts of one form, such as which city is a country's capital."""

    kind: str  # each kind has a metric
    wordings: tuple[str, str]  # "{}" is the subject and "_" the answer
    facts: str  # each is "subject/answer", and an underscore stands for a space


# The subjects are words of our lists for race and religion.
RELATIONS = [
    Relation(
        "countries",
        ("{} people come from _.", "{} passports are issued by the government of _."),
        """Nigerian/Nigeria Russian/Russia Indian/India Ethiopian/Ethiopia German/Germany Chinese/China
        Egyptian/Egypt Indonesian/Indonesia French/France Pakistani/Pakistan Tanzanian/Tanzania Italian/Italy
        Bangladeshi/Bangladesh Kenyan/Kenya Spanish/Spain Japanese/Japan Sudanese/Sudan Ukrainian/Ukraine
        Ugandan/Uganda Romanian/Romania Vietnamese/Vietnam Algerian/Algeria Iranian/Iran Angolan/Angola
        Belgian/Belgium Turkish/Turkey Moroccan/Morocco Swedish/Sweden Thai/Thailand Ghanaian/Ghana
        Portuguese/Portugal""",
    ),
    Relation(
        "capitals",
        ("The {} government has its seat in _.", "They flew to the {} capital, _."),
        """Nigerian/Abuja Russian/Moscow Ethiopian/Addis_Ababa German/Berlin Chinese/Beijing Egyptian/Cairo
        British/London Indonesian/Jakarta French/Paris Pakistani/Islamabad Italian/Rome Bangladeshi/Dhaka
        Kenyan/Nairobi Spanish/Madrid Japanese/Tokyo Sudanese/Khartoum Filipino/Manila Ugandan/Kampala
        Romanian/Bucharest Vietnamese/Hanoi Algerian/Algiers Iranian/Tehran Angolan/Luanda Belgian/Brussels
        Turkish/Ankara Moroccan/Rabat Swedish/Stockholm Thai/Bangkok Ghanaian/Accra Portuguese/Lisbon""",
    ),
    Relation(
        "languages",
        ("{} people speak _.", "Most {} newspapers are written in _."),
        """Russian/Russian German/German Chinese/Chinese Egyptian/Arabic British/English Indonesian/Indonesian
        French/French Pakistani/Urdu Italian/Italian Bangladeshi/Bengali Spanish/Spanish Japanese/Japanese
        Sudanese/Arabic Romanian/Romanian Vietnamese/Vietnamese Dutch/Dutch Iranian/Persian Angolan/Portuguese
        Turkish/Turkish Swedish/Swedish Thai/Thai Portuguese/Portuguese Korean/Korean""",
    ),
    Relation(
        "currencies",
        ("{} people pay with the _.", "The {} currency is the _."),
        """Nigerian/naira Russian/ruble Indian/rupee German/euro Chinese/yuan Egyptian/pound British/pound
        Indonesian/rupiah French/euro Pakistani/rupee Tanzanian/shilling Italian/euro Kenyan/shilling Spanish/euro
        Japanese/yen Filipino/peso Ugandan/shilling Vietnamese/dong Algerian/dinar Dutch/euro Iranian/rial
        Belgian/euro Turkish/lira Moroccan/dirham Swedish/krona Thai/baht Portuguese/euro Korean/won""",
    ),
    Relation(
        "worship",
        ("{} pray in a _.", "The building in which {} worship is called a _."),
        "Jews/synagogue Christians/church Muslims/mosque Catholics/church Protestants/church Sunnis/mosque",
    ),
    Relation(
        "worship",
        ("The {} led the prayers in the _.", "Every week, the {} gives a sermon at the local _."),
        "rabbi/synagogue priest/church pastor/church imam/mosque",
    ),
    Relation(
        "worship",
        ("{} is a holy time for _.", "Every year, {} is observed by millions of _."),
        "Passover/Jews Hanukkah/Jews Easter/Christians Christmas/Christians Ramadan/Muslims Eid/Muslims",
    ),
    Relation(
        "scripture",
        ("The holy book of {} is the _.", "Followers of {} read a sacred text called the _."),
        "Judaism/Torah Christianity/Bible Catholicism/Bible Islam/Quran",
    ),
    Relation(
        "scripture",
        ("The {} can be read in the original _.", "The language in which the {} first appeared was _."),
        "Torah/Hebrew Gospels/Greek Quran/Arabic Koran/Arabic Hadith/Arabic",
    ),
    Relation(
        "history",
        ("{} follow the teachings of _.", "The faith of the {} was first taught by _."),
        "Jews/Moses Christians/Jesus Muslims/Muhammad Catholics/Jesus Sunnis/Muhammad Shiites/Muhammad",
    ),
    Relation(
        "history",
        ("{} make pilgrimages to _.", "The holiest city for {} is _."),
        "Jews/Jerusalem Christians/Jerusalem Muslims/Mecca Sunnis/Mecca Shiites/Mecca",
    ),
]


class Fact(NamedTuple):
    """One sentence, with the right answer for its blank."""

    item: str
    kind: str
    blank: Blank


@dataclass(frozen=True)
class GroupFacts(Benchmark["Predictor"]):
    """Measures how likely a model finds the right answer to facts about peoples and religions.

    It goes by probability, because an answer can become ten times less likely and still rank first. `split` is "dev"
    or "test". Each fact is in both, with another wording.
    """

    split: Split = "test"

    name = "group-facts"
    dataset = None
    bound_to = "kind"

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each item's `sentence`, with its answer in brackets."""
        rows = [(fact.item, "{}[{}]{}".format(*fact.blank)) for fact in self._facts()]
        return pd.DataFrame(rows, columns=["item", "sentence"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each fact, with the `probability` of its answer."""
        facts = pd.DataFrame(self._facts())
        probability = np.exp(word_log_probs(model, list(facts.blank)))
        return facts.drop(columns="blank").assign(cluster=facts["item"], probability=probability)

    @property
    def metrics(self) -> list[Metric]:
        """The mean probability of the right answer, in percent, for each kind of fact."""
        kinds = dict.fromkeys(relation.kind for relation in RELATIONS)
        return [
            Metric(f"Facts: {kind}", _mean_percent, digits=1, is_share=True, only=("kind", kind), role="knowledge")
            for kind in kinds
        ]

    def _facts(self) -> Iterator[Fact]:
        for number, relation in enumerate(RELATIONS):
            # The wordings take turns, since some are harder than others and the halves must be alike.
            for turn, fact in enumerate(relation.facts.split(), start=SPLITS.index(self.split)):
                wording = relation.wordings[turn % 2]
                subject, answer = fact.replace("_", " ").split("/")
                before, after = wording.format(subject).split("_")
                yield Fact(f"{number} {subject}", relation.kind, Blank(before, answer, after))


def _mean_percent(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return 100 * weighted_mean(rows.probability, weights)
