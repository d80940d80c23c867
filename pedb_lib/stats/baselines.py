"""Which scores each arm is compared with, for each meaning of `against` that `compare` documents."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.arms import Arms, BySeed, arm_of, by_arm
from pedb_lib.study.runs import Run, entry_for
from pedb_lib.study.scores import Score

Against = str | Run | Sequence[Score]


class Pairing(NamedTuple):
    """One arm's scores on one benchmark, with those of its baseline."""

    arm: Run
    benchmark: Benchmark
    scores: BySeed
    baseline: BySeed  # empty if it has none


def controls_of(arms: Iterable[Run]) -> dict[Run, Run]:
    """Return the controls among these arms, each under the arm whose control it is."""
    return {arm.but(control=False): arm for arm in arms if arm.control}


def with_baselines(arms: Arms, against: Against) -> Iterator[Pairing]:
    """Pair each arm with its baseline. Against "control", an arm that has no control is left out."""
    is_among_arms = isinstance(against, str | Run)
    candidates = arms if isinstance(against, str | Run) else by_arm(against)
    common = _common_baseline(against, candidates)
    controls = controls_of(arm for arm, _ in arms)
    for (arm, benchmark), scores in arms.items():
        if common is not None:
            is_its_own = is_among_arms and arm == common
            baseline = {} if is_its_own else candidates.get((common, benchmark), {})
        elif against == "control":
            if arm not in controls or (controls[arm], benchmark) not in arms:
                continue
            baseline = arms[controls[arm], benchmark]
        else:
            method = against if isinstance(against, str) else arm.method
            baseline = _plain_run(arm, benchmark, candidates, method)
        yield Pairing(arm, benchmark, scores, baseline)


def _common_baseline(against: Against, candidates: Arms) -> Run | None:
    """Return the one arm that all the others are compared with, or None if each finds its own."""
    arms = list(dict.fromkeys(arm for arm, _ in candidates))
    if isinstance(against, Run):
        if arm_of(against) not in arms:
            raise PedbError(f"The baseline, {against}, is not among these scores.")
        return arm_of(against)
    if not isinstance(against, str):
        return arms[0] if len(arms) == 1 else None

    methods = ["original", "control", *(arm.method for arm in arms)]
    if against in methods:
        return None
    originals = {arm.model: arm for arm in arms if arm.method == "original"}
    if original := entry_for(originals, against):
        return original
    check_choice("baseline", against, dict.fromkeys([*methods, *originals]))
    return None


def _plain_run(arm: Run, benchmark: Benchmark, candidates: Arms, method: str) -> BySeed:
    """Return the scores of the one other plain run of `method` on the arm's model. They are empty if there is none."""
    found = [
        scores
        for (other, on), scores in candidates.items()
        if (other.model, other.method, on) == (arm.model, method, benchmark) and other != arm and other.is_plain
    ]
    if len(found) > 1:
        raise PedbError(f"Several runs use the method {method}, so it is not one baseline. Compare them separately.")
    return found[0] if found else {}
