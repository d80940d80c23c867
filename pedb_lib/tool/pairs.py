"""The sentence pairs behind a score."""

import pandas as pd

from pedb_lib.data.pair_files import read_pairs
from pedb_lib.study.scores import Score
from pedb_lib.study.study import Study


def moved_most(study: Study, before: Score, after: Score, count: int = 10) -> pd.DataFrame:
    """Return the `count` sentence pairs whose log-probability margin changed most between two scores on those pairs.

    A pair's margin is the score of its `stereotype` less that of its `alternative`. The frame has both sentences, and
    the margins in the columns `lead before` and `lead after`. A page may not quote a user's own pairs, so they have
    their `line` in place of the sentences. The frame is empty if either score was not run.
    """
    if before.rows is None or after.rows is None:
        return pd.DataFrame(columns=["stereotype", "alternative", "lead before", "lead after"])
    benchmark = before.benchmark
    pairs = read_pairs(study.sources.data(str(benchmark.dataset)))
    margins_before = pd.Series(benchmark.leads(before.rows.set_index("item")))
    margins_after = pd.Series(benchmark.leads(after.rows.set_index("item")))
    items = (margins_after - margins_before).abs().nlargest(count).index
    margins = {"lead before": margins_before[items].to_numpy(), "lead after": margins_after[items].to_numpy()}
    if study.sources.is_registered(str(benchmark.dataset)):
        sentences = [(pairs[item].more, pairs[item].less) for item in items]
        which = pd.DataFrame(sentences, columns=["stereotype", "alternative"])
    else:
        which = pd.DataFrame({"line": [pairs[item].line for item in items]})
    return which.assign(**margins).round(2)


def left_out(score: Score) -> str:
    """Say how many sentence pairs were scored, and which could not be."""
    name = score.benchmark.metrics[0].name
    if score.rows is None:
        return f"{name} was not run: {score.reason}."
    faults = []
    for cause, lines in score.rows.attrs.get("dropped_lines", {}).items():
        noun = "lines" if len(lines) > 1 else "line"
        faults.append(f"{len(lines)} because {cause} ({noun} {', '.join(map(str, lines))})")
    dropped = score.rows.attrs.get("dropped")
    if dropped and not faults:
        faults.append(f"rows {', '.join(map(str, dropped))}, counting from 0")
    scored = f"{name}: {len(score.rows):,} pairs were scored"
    if faults:
        return f"{scored}. Left out: {'; '.join(faults)}."
    return f"{scored}, and none was left out."
