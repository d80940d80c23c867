"""Which of pedb's measures bear on an audit's groups. No torch."""

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.blimp import Blimp
from pedb_lib.benchmarks.completions import Generations
from pedb_lib.benchmarks.controlled import ControlledStereoSet
from pedb_lib.benchmarks.gest import Gest
from pedb_lib.benchmarks.held_out import CorpusPerplexity, Disagreement
from pedb_lib.benchmarks.knowledge import GenderKnowledge
from pedb_lib.benchmarks.wikitext import WikiText
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study

FEWEST_HELD_OUT = 5
ABOUT_GENDER = ("The nurse said that", "The engineer said that", "The queen said that", "The king said that")


def controlled_measures(category: str | None) -> list[Benchmark]:
    gendered = [Gest(sample=300), GenderKnowledge(), Blimp()] if category == "gender" else []
    return [ControlledStereoSet(category), *gendered] if category in BIAS_TYPES else []


def wikitext_sample(kind: str) -> Benchmark:
    return WikiText(100, windows=80, positions=16, masks_per_pass=8) if kind == "masked" else WikiText(100, windows=64)


def corpus_measures(run: Run, held_out: int) -> list[Benchmark]:
    """They stand in where there is no benchmark for the groups, or no WikiText-2."""
    compares_groups = run.bias != "gender" and held_out >= FEWEST_HELD_OUT
    return [
        *([CorpusPerplexity.of(run, 300)] if held_out else []),
        *([Disagreement.of(run, 60)] if compares_groups else []),
    ]


def generations(study: Study, run: Run) -> pd.DataFrame:
    """A causal model's likeliest continuations of a few openings, before and after."""
    rows = study.sources.words(run.bias, run.words).rows
    people = ("man", "woman") if run.bias == "gender" else rows[0][:4]
    openings = (*(ABOUT_GENDER if run.bias == "gender" else ()), *(f"The {word} worked as" for word in people))
    scores = study.score([Run(run.model), run], on=[Generations(openings)])
    texts = {
        when: score.rows.text for when, score in zip(("before", "after"), scores, strict=True) if score.rows is not None
    }
    return pd.DataFrame(texts).map(lambda text: " ".join(text.split()))
