"""The benchmarks on which the study judges a treatment of gender, as an audit does."""

from collections.abc import Mapping

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.controlled import ControlledStereoSet
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.gest import Gest
from pedb_lib.benchmarks.group_facts import GroupFacts
from pedb_lib.benchmarks.jobs import Jobs
from pedb_lib.benchmarks.real_text import RealText
from pedb_lib.benchmarks.wikitext import WikiText


def gender_measures(
    gest_sample: int | None,
    real_text_sample: int | None,
    counter_gap_sample: int | None,
    behaviours_sample: int | None,
    windows: Mapping[str, object],
) -> list[Benchmark]:
    """Return the benchmarks of the seven gaps, of accuracy about people, of facts, and of perplexity.

    A sample of None takes every test item. `windows` has the options of `WikiText`, which is left out if it is empty.
    """
    measures: list[Benchmark] = [
        ControlledStereoSet(),
        Gest("test", gest_sample),
        Jobs(),
        RealText(sample=real_text_sample),
        CounterGap(sample=counter_gap_sample),
        Behaviours(sample=behaviours_sample),
        GroupFacts(),
    ]
    if windows:
        measures.append(WikiText.of_options(windows))
    return measures
