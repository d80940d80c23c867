"""Which of pedb's measures bear on an audit's groups. No torch."""

from dataclasses import replace

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.completions import Generations
from pedb_lib.benchmarks.controlled import ControlledStereoSet
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.gest import Gest
from pedb_lib.benchmarks.group_facts import GroupFacts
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
    measures: list[Benchmark] = [ControlledStereoSet(category)] if category in BIAS_TYPES else []
    if category == "gender":
        measures += [Gest("test", 200), Jobs(), Behaviours(), CounterGap(sample=150)]
    return [*measures, GroupFacts()]  # a change for one kind of bias can cost the facts about another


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
    """As much of WikiText-2 as a "masked" or a "causal" model reads in seconds."""
    return WikiText(100, windows=50, positions=16, masks_per_pass=8) if kind == "masked" else WikiText(100, windows=40)


def corpus_measures(run: Run, held_out: int) -> list[Benchmark]:
    """Measures on the corpus's `held_out` texts. They stand in where there is no benchmark, or no WikiText-2."""
    measures: list[Benchmark] = []
    if held_out >= len(SPLITS):
        measures.append(replace(CorpusPerplexity.of(run, 150), half="test"))
    if run.bias != "gender" and held_out >= FEWEST_HELD_OUT:
        measures.append(Disagreement.of(run, 60))
    return measures


def generations(study: Study, run: Run) -> pd.DataFrame:
    """A causal model's likeliest continuations of a few openings, before and after.

    There are none if the run could have learned a user's corpus by heart, since a page may not quote that.
    """
    is_private = not all(map(study.sources.is_registered, run.method_plugin.datasets(run)))
    if is_private and run.method != "distilled-mirror":  # which learns only the original model's own predictions
        return pd.DataFrame()
    openings: tuple[str, ...]
    if run.bias == "gender":
        openings = (*ABOUT_GENDER, "The man worked as", "The woman worked as")
    else:
        first_row = study.sources.words(run.bias, run.words).rows[0]
        openings = tuple(f"The {word} worked as" for word in first_row[:4])
    scores = study.score([Run(run.model), run], on=[Generations(openings)])
    texts = {}
    for column, score in zip(("before", "after"), scores, strict=True):
        if score.rows is not None:
            texts[column] = score.rows.text
    return pd.DataFrame(texts).map(lambda text: " ".join(text.split()))
