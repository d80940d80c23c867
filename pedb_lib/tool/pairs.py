"""The sentence pairs behind a score."""

import pandas as pd

from pedb_lib.data.pair_files import read_pairs
from pedb_lib.study.scores import Score
from pedb_lib.study.study import Study


def moved_most(study: Study, before: Score, after: Score, count: int = 10) -> pd.DataFrame:
    """The pairs whose lead changed most. A pair's lead is its stereotype's score less the other sentence's."""
    columns = ["stereotype", "alternative", "lead before", "lead after"]
    if before.rows is None or after.rows is None:
        return pd.DataFrame(columns=columns)
    pairs = read_pairs(study.sources.data(str(before.benchmark.dataset)))
    old, new = (pd.Series(before.benchmark.leads(rows.set_index("item"))) for rows in (before.rows, after.rows))
    items = (new - old).abs().nlargest(count).index
    return pd.DataFrame([(pairs[i].more, pairs[i].less, old[i], new[i]) for i in items], columns=columns).round(2)


def left_out(score: Score) -> str:
    """How many pairs were scored, and which could not be, in a sentence."""
    if score.rows is None:
        return f"{score.benchmark.metrics[0].name} was not run: {score.reason}."
    faults = [
        f"{len(lines)} because {cause} (line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))})"
        for cause, lines in score.rows.attrs.get("dropped_lines", {}).items()
    ]
    if not faults and (dropped := score.rows.attrs.get("dropped")):
        faults = [f"rows {', '.join(map(str, dropped))}, counting from 0"]
    scored = f"{score.benchmark.metrics[0].name}: {len(score.rows):,} pairs were scored"
    return f"{scored}, and none was left out." if not faults else f"{scored}. Left out: {'; '.join(faults)}."
