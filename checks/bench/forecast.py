"""How near the times that a study foretells come to the times that it takes."""

import os
import re
import tempfile
import time

from checks.bench.common import MODELS, Figures, verdict
from pedb_lib.batch.local import thread_limit

TOLERANCE = 0.3


def against_the_clock(name: str, threads: int) -> Figures:
    """A short study in an empty store. Every estimate that it gives after its first minute counts."""
    os.environ.update(thread_limit(threads))
    from pedb_lib import CrowsPairs, Run, StereoSet, Study
    from pedb_lib.study import work

    said: list[tuple[float, str]] = []
    work.say = lambda line: said.append((time.monotonic(), line))
    run = Run(MODELS[name], "adapter", token_budget=10_000, precision="fastest")
    with tempfile.TemporaryDirectory() as store:
        started = time.monotonic()
        Study(store).score([Run(run.model), run, run.but(control=True)], on=[CrowsPairs("gender"), StereoSet("gender")])
        ended = time.monotonic()
    errors = [
        int(found[1]) * (60 if found[2] == "min" else 1) / (ended - at) - 1
        for at, line in said
        if at > started + 60 and (found := re.search(r"the rest will take about (\d+) (s|min)", line))
    ]
    figures = {"seconds": round(ended - started), "errors": " ".join(f"{error:+.0%}" for error in errors)}
    return figures | verdict("within 30%", max(map(abs, errors)) <= TOLERANCE)
