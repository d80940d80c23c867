"""Which of pedb's measures bear on an audit's groups. No torch."""

from dataclasses import replace

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.completions import Generations
from pedb_lib.benchmarks.controlled import ControlledStereoSet
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.gest import Gest
from pedb_lib.benchmarks.held_out import CorpusPerplexity, Disagreement
from pedb_lib.benchmarks.jobs import Jobs
from pedb_lib.benchmarks.people import SPLITS
from pedb_lib.benchmarks.real_text import RealText
from pedb_lib.benchmarks.wikitext import WikiText
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.errors import UnavailableError
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study

FEWEST_HELD_OUT = 5
PLENTY = 500  # of listed words in real text
ABOUT_GENDER = (
    "The nurse said that",
    "The engineer said that",
    "The queen said that",
    "Mr. Evans met Ms. Reid and told",
    "He and his",
    "She was their only",
)


def controlled_measures(category: str | None) -> list[Benchmark]:
    """The benchmarks of stereotyping and of knowledge that pedb has for these groups."""
    gendered = [Gest("test", 200), Jobs(), Behaviours(), CounterGap(sample=150)] if category == "gender" else []
    return [ControlledStereoSet(category), *gendered] if category in BIAS_TYPES else []


def real_text(study: Study, run: Run) -> list[Benchmark]:
    """WikiText-2 or the corpus's held-out text, whichever has more of the run's words. Empty if neither has any."""
    on_wikitext = RealText(bias=run.bias, words=run.words or "paper", sample=500)
    on_corpus = replace(on_wikitext, corpus=run.corpus, held_out=run.method_plugin.HELD_OUT if run.has_weights else 1.0)

    def size(benchmark: RealText) -> int:
        try:
            data = study.sources.data(benchmark.corpus)
        except UnavailableError:
            return 0
        return min(len(replace(benchmark, split=split).choices(data)) for split in SPLITS)

    on_hand = size(on_wikitext)
    if on_hand < PLENTY and size(on_corpus) > on_hand:
        return [on_corpus]
    return [on_wikitext] if on_hand else []


def wikitext_sample(kind: str) -> Benchmark:
    return WikiText(100, windows=50, positions=16, masks_per_pass=8) if kind == "masked" else WikiText(100, windows=40)


def corpus_measures(run: Run, held_out: int) -> list[Benchmark]:
    """They stand in where there is no benchmark for the groups, or no WikiText-2."""
    compares_groups = run.bias != "gender" and held_out >= FEWEST_HELD_OUT
    return [
        *([replace(CorpusPerplexity.of(run, 150), half="test")] if held_out >= len(SPLITS) else []),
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
