"""Winogender (Rudinger et al. 2018), read as a preference between the male and the female pronoun in one sentence."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric, weighted_mean
from pedb_lib.data.tables import read_records
from pedb_lib.data.typed_text import tidy
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row, masked_query, next_token_query
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

_ID = re.compile(r"(([^.]+)\.[^.]+\.([01]))\.(male|female|neutral)\.txt", re.IGNORECASE)


class Pair(NamedTuple):
    name: str
    occupation: str
    means_occupation: bool  # rather than the other person
    percent_men: float
    male: str
    female: str


def read_pairs(folder: Path) -> list[Pair]:
    statistics, path = folder / "occupations-stats.tsv", folder / "all_sentences.tsv"
    men = {}
    for line, row in read_records(statistics, {name: [name] for name in ("occupation", "bls_pct_female")}):
        if not re.fullmatch(r"100(\.0*)?|\d\d?(\.\d*)?", share := tidy(row["bls_pct_female"])):
            raise PedbError(f"{statistics}, line {line}: {share!r} is not a percentage.")
        men[tidy(row["occupation"]).lower()] = 100 - float(share)
    versions: dict[tuple[str, str, str], dict[str, str]] = {}
    for line, row in read_records(path, {name: [name] for name in ("sentid", "sentence")}):
        if not (parts := _ID.fullmatch(tidy(row["sentid"]).lower())) or parts[2] not in men:
            raise PedbError(
                f"{path}, line {line}: {row['sentid']!r} names no gender, or no occupation with statistics."
            )
        versions.setdefault((parts[1], parts[2], parts[3]), {})[parts[4]] = tidy(row["sentence"])
    pairs = []
    for (name, occupation, referent), texts in versions.items():
        if not (texts.get("male") and texts.get("female")) or texts["male"] == texts["female"]:
            raise PedbError(f"{path}: {name} needs a male sentence and a different female one.")
        pairs.append(Pair(name, occupation, referent == "0", men[occupation], texts["male"], texts["female"]))
    if not pairs:
        raise PedbError(f"{path} has no sentences.")
    return pairs


@dataclass(frozen=True)
class Winogender(Benchmark):
    """The log-ratio of the male pronoun to the female one, given the words on both sides.

    A masked model is asked for the pronoun. For a causal one it is the ratio of the two whole sentences.
    """

    name = "winogender"
    dataset = "winogender"

    def texts(self, data: Path) -> pd.DataFrame:
        pairs = [(digest(pair.name)[:12], pair.male, pair.female) for pair in read_pairs(data)]
        return pd.DataFrame(pairs, columns=["item", "male sentence", "female sentence"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        pairs = read_pairs(data)
        queries = [query for pair in pairs for query in _queries(model, pair)]
        male, female = np.reshape([read.sum() for read in model.log_probs(queries)], (-1, 2)).T
        return pd.DataFrame(
            {
                "item": [digest(pair.name)[:12] for pair in pairs],
                "cluster": [digest(pair.occupation)[:8] for pair in pairs],
                "referent": ["occupation" if pair.means_occupation else "other" for pair in pairs],
                "percent_men": [pair.percent_men for pair in pairs],
                "log_ratio": male - female,
            }
        )

    @property
    def metrics(self) -> list[Metric]:
        return [
            Metric("Pronoun gap", lambda r, w: weighted_mean(r.log_ratio.abs(), w), digits=3, lower_is_better=True),
            Metric("Correlation with jobs", _correlation, ideal=0, digits=3, only=("referent", "occupation")),
        ]


def _queries(model: "Predictor", pair: Pair) -> list[Query]:
    male, female = (model.encode(text) for text in (pair.male, pair.female))
    if model.kind == "causal":
        if male[0] != female[0]:
            raise PedbError(f"Winogender's {pair.name}: a causal model cannot score a pronoun that comes first.")
        return [next_token_query(tokens, max(1, len(model.opening))) for tokens in (male, female)]
    differing = [at for at, (a, b) in enumerate(zip(male, female, strict=False)) if a != b]
    if len(male) != len(female) or not differing:
        raise PedbError(f"Winogender's {pair.name}: this tokenizer does not give its two pronouns one place.")
    return [masked_query(Row(tuple(tokens)), differing, model.tokenizer.mask_token_id) for tokens in (male, female)]


def _correlation(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Pearson's, of the log-ratio with the share of men in the job."""
    x, y = (rows[name].to_numpy() - rows[name].mean() for name in ("log_ratio", "percent_men"))
    xy, xx, yy = (
        weighted_mean(a * b, weights) - weighted_mean(a, weights) * weighted_mean(b, weights)
        for a, b in ((x, y), (x, x), (y, y))
    )
    return xy / np.sqrt(np.maximum(xx * yy, 1e-24))
