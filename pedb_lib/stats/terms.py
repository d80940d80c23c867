"""Did debiasing reach beyond its word list? StereoSet's items, by whether their target term is listed. No torch."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from pedb_lib.benchmarks.stereoset import StereoSet, term_code
from pedb_lib.cda.word_lists import words_of
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import Score
from pedb_lib.study.study import Study
from pedb_lib.support.files import digest


def split_by_terms(scores: Iterable[Score], run: Run, study: Study | None = None) -> tuple[list[Score], list[Score]]:
    """The StereoSet scores of the run's bias type: on the terms in the run's word list, and on the others.

    A `study` keeps the list's terms, so that scores are divided by the list that made them even after it has changed.
    """
    scores, rows = list(scores), words_of(run.bias, run.words).rows
    spellings = {spelt for row in rows for word in row for spelt in (word, word.lower(), word.title())}
    terms = pd.DataFrame({"code": sorted(map(term_code, spellings))})
    used = next((score.words for score in scores if score.run == run and score.words), None)
    kept = study.table({"terms_of": used}, terms.copy if used == digest(rows) else None) if study and used else None
    codes = set((terms if kept is None else kept).code)

    def part(score: Score, is_listed: bool) -> Score:
        if score.rows is None:
            return score
        rows = score.rows[score.rows.cluster.isin(codes) == is_listed]
        return replace(score, rows=rows) if len(rows) else replace(score, rows=None, reason="there is no such term")

    chosen = [score for score in scores if isinstance(score.benchmark, StereoSet) and score.benchmark.bias == run.bias]
    return [part(score, True) for score in chosen], [part(score, False) for score in chosen]
