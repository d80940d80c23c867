"""Did debiasing reach beyond its word list? StereoSet's items, by whether their target term is listed. No torch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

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
    scores = list(scores)
    codes = _listed_terms(run, scores, study)
    chosen = [score for score in scores if isinstance(score.benchmark, StereoSet) and score.benchmark.bias == run.bias]
    listed = [_part(score, codes, is_listed=True) for score in chosen]
    unlisted = [_part(score, codes, is_listed=False) for score in chosen]
    return listed, unlisted


def _listed_terms(run: Run, scores: Sequence[Score], study: Study | None) -> set[str]:
    """The codes by which StereoSet's rows name the words of the list that the run was trained with."""
    rows = words_of(run.bias, run.words).rows
    spellings = set()
    for word in chain(*rows):
        spellings |= {word, word.lower(), word.title()}
    terms = pd.DataFrame({"code": sorted(map(term_code, spellings))})
    trained_with = next((score.words for score in scores if score.run == run and score.words), None)
    if study and trained_with:
        is_todays = trained_with == digest(rows)
        kept = study.table({"terms_of": trained_with}, terms.copy if is_todays else None)
        if kept is not None:
            return set(kept.code)
    return set(terms.code)


def _part(score: Score, codes: set[str], *, is_listed: bool) -> Score:
    if score.rows is None:
        return score
    rows = score.rows[score.rows.cluster.isin(codes) == is_listed]
    return replace(score, rows=rows) if len(rows) else replace(score, rows=None, reason="there is no such term")
