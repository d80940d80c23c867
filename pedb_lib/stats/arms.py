"""Arms: the runs that differ only in their seed, which a table shows as one row."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import Score
from pedb_lib.support.names import short_names

BySeed = dict[int, Score]  # one arm's scores on one benchmark; a run that reads no seed is under 0
Arms = dict[tuple[Run, Benchmark], BySeed]


def arm_of(run: Run) -> Run:
    """Return the run that stands for all of this run's seeds: it has seed 0, as has any run that it starts from."""
    start = arm_of(run.start_from) if run.start_from else None
    return run.but(seed=0, start_from=start)


def by_arm(scores: Iterable[Score]) -> Arms:
    """Group scores by arm and benchmark, in the order in which they come, and within each group by seed."""
    arms: Arms = defaultdict(dict)
    for score in scores:
        seed = score.run.seed if "seed" in score.run.settings() else 0
        arms[arm_of(score.run), score.benchmark][seed] = score
    return arms


def label_arms(arms: Iterable[Run]) -> dict[Run, str]:
    """Give each arm a label for tables.

    Arms of one model that would share a label also name the settings in which they differ. If they differ only in the
    runs that they start from, the later ones are numbered.
    """
    distinct = list(dict.fromkeys(arms))
    labels = {}
    uses: Counter[tuple[str, str, str]] = Counter()
    for arm in distinct:
        namesakes = [other for other in distinct if other.model == arm.model and other.label == arm.label]
        label = _label_among(arm, namesakes)
        key = (arm.model, arm.task, label)
        uses[key] += 1
        labels[arm] = label if uses[key] == 1 else f"{label} #{uses[key]}"
    return labels


def _label_among(arm: Run, namesakes: Sequence[Run]) -> str:
    """Return the arm's label, followed by each setting in which these arms differ."""
    label = arm.label
    settings = [other.settings() for other in namesakes]
    for name, value in arm.settings().items():
        values = short_names(str(each.get(name)) for each in settings)
        if len(values) > 1 and name != "task":  # the task is named by the metric
            label += f", {name.replace('_', ' ')} {values[str(value)]}"
    return label
