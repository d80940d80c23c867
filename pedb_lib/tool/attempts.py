"""Choose how strong a change to make on development items, and judge it once on the items that are reported."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.group_facts import GroupFacts
from pedb_lib.benchmarks.held_out import CorpusPerplexity
from pedb_lib.benchmarks.real_text import RealText
from pedb_lib.benchmarks.stsb import Stsb
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.benchmarks.wikitext import WikiText
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import Score
from pedb_lib.study.study import Study
from pedb_lib.support.progress import say
from pedb_lib.support.wording import listed
from pedb_lib.tool.limits import Limits
from pedb_lib.tool.verdict import Check, Verdict

GENTLER = (0.75, 0.5)  # of the strength; a method without one has its learning rate cut by their squares
OPTIONAL = ("wikitext2", "wikitext2-dev", "gest", "blimp", "counter-gap", "stsb", "stsb-dev")  # PyPI has no copy
TRY_LESS = (
    "The development items did not show this damage. `--set strength={:.3g}` tries a gentler change without training "
    "again, but a strength that is chosen after seeing these items can pass on them by chance."
)

Judge = Callable[[Sequence[Score], Limits | None], Verdict]


def development_measures(benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Those that measure damage, each on other items."""
    found: list[Benchmark] = []
    for benchmark in benchmarks:
        if isinstance(benchmark, RealText | CounterGap | Behaviours | GroupFacts | WikiText | Stsb):
            found.append(replace(benchmark, split="dev"))
        elif isinstance(benchmark, CorpusPerplexity):
            found.append(replace(benchmark, half="dev"))
        elif isinstance(benchmark, SwappedTexts):
            found.append(replace(benchmark, held_out=False, tuned_on=True, sample=benchmark.sample // 3))
    return found


def gentlest_needed(
    study: Study, runs: Sequence[Run], on: Sequence[Benchmark], judge: Judge, limits: Limits | None = None
) -> tuple[list[Run], Verdict]:
    """The seeds of one run, or a gentler form of them if only that spares the model; and `judge`'s verdict on them."""

    def verdict_on(tried: Sequence[Run], benchmarks: Sequence[Benchmark]) -> Verdict:
        return judge(study.score([Run(runs[0].model), *tried], on=benchmarks, optional=OPTIONAL), limits)

    judge([], limits)  # a misspelt limit is refused before any training
    if not runs[0].is_tuned:
        return list(runs), verdict_on(runs, on)

    has_strength = "strength" in runs[0].own_settings()
    setting = "strength" if has_strength else "learning_rate"
    if has_strength:
        values = [runs[0].strength * share for share in (1, *GENTLER)]
    else:
        values = [runs[0].rate * share**2 for share in (1, *GENTLER)]

    damaging: list[str] = []
    for value in values:
        tried = [run.but(**{setting: value}) for run in runs]
        trial = verdict_on(tried, development_measures(on))
        if not trial.is_damaged:
            verdict = verdict_on(tried, on)
            remarks = []
            if damaging:
                remarks.append(f"{_attempts(setting, damaging)}, so it was lowered to {value:.3g}.")
            if verdict.is_damaged and has_strength:
                remarks.append(TRY_LESS.format(value * GENTLER[0]))
            return tried, replace(verdict, remark=" ".join(remarks))
        damaging.append(f"{value:.3g}")
        causes = " ".join(check.text for check in trial.costs if check.passes is False)
        say(f"{_attempts(setting, damaging[-1:])}. {causes}")

    verdict = verdict_on(runs, on)
    gentler = Check(f"{_attempts(setting, damaging)}. At the gentlest: {causes}", False)
    remark = "The other figures are the first attempt's. --limit changes a limit."
    return list(runs), replace(verdict, costs=[*verdict.costs, gentler], remark=remark)


def _attempts(setting: str, values: Sequence[str]) -> str:
    name = setting.replace("_", " ")
    subject = f"{name}s" if len(values) > 1 else f"a {name}"
    return f"On separate development items, {subject} of {listed(values)} damaged the model"
