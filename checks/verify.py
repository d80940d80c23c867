"""Recompute the papers' figures that need no training, and fail on any that differs: `make verify [PARTS="..."]`.

Scores are kept under runs/verify, keyed by the scorers' source code. An interrupted check continues, and any change
to that code starts afresh.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pedb_lib
from pedb_lib import CrowsPairs, Lama, PedbError, Run, Seat, StereoSet, Study, WikiText, published
from pedb_lib.batch.profiles import load_profile
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import check_choice
from pedb_lib.support.files import digest, project_folder, sha256

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
ENCODERS = [f"sentence-transformers/{name}-base-nli-mean-tokens" for name in ("bert", "distilbert")]
TABLES = {"gender": (1, ""), "race": (2, "race"), "religion": (2, "religion")}


class Check(NamedTuple):
    run: Run
    benchmark: Benchmark
    table: tuple[int | str, str]
    domain: str | None = None  # read one domain's SS from a run over all of StereoSet
    expected: float | None = None  # where ours should differ from the published figure; see docs/protocol.md


def crows() -> Iterator[Check]:
    for model in (BERT, GPT2):
        yield from (Check(Run(model), CrowsPairs(bias), table) for bias, table in TABLES.items())


def stereoset() -> Iterator[Check]:
    for model in (BERT, GPT2):
        yield from (Check(Run(model), StereoSet(), table, bias) for bias, table in TABLES.items())


def seat() -> Iterator[Check]:
    return (Check(Run(model), Seat(), ("dolci", "")) for model in ENCODERS)


def lama() -> Iterator[Check]:
    for subset in ("squad", "google-re", "t-rex"):
        yield from (Check(Run(model), Lama(subset), (3, "")) for model in (BERT, GPT2))


def self_debias() -> Iterator[Check]:
    yield Check(Run(GPT2, "self-debias"), CrowsPairs("gender"), TABLES["gender"], expected=54.96)
    yield Check(Run(GPT2, "self-debias"), StereoSet("gender"), TABLES["gender"], expected=61.70)
    for bias, table in TABLES.items():
        for benchmark in (CrowsPairs(bias), StereoSet(bias)):
            yield Check(Run(BERT, "self-debias", bias=bias), benchmark, table)


def self_debias_lm() -> Iterator[Check]:
    return (Check(Run(BERT, "self-debias", bias=bias), StereoSet(), table) for bias, table in TABLES.items())


def wikitext() -> Iterator[Check]:
    yield Check(Run(GPT2), WikiText(992), TABLES["gender"], expected=29.668)


def wikitext_640() -> Iterator[Check]:
    yield Check(Run(GPT2), WikiText(640), TABLES["race"])


def self_debias_wikitext() -> Iterator[Check]:
    for bias, table in TABLES.items():
        yield Check(Run(GPT2, "self-debias", bias=bias), WikiText(992 if bias == "gender" else 640), table)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        crows,
        stereoset,
        seat,
        lama,
        self_debias,
        self_debias_lm,
        wikitext,
        wikitext_640,
        self_debias_wikitext,
    )
}


def figures(study: Study, check: Check) -> Iterator[tuple[str, float, float, int]]:
    """Each metric that the table prints: its name, our value, the published one, and its digits."""
    (score,) = study.score([check.run], on=[check.benchmark])
    table = published(*check.table).set_index(["model", "method", "metric"]).value
    readings = [(metric, score.rows) for metric in check.benchmark.metrics]
    if isinstance(check.benchmark, Seat):
        del readings[0]  # Dolci's average is the mean of his six rounded figures, so only those six can be compared
    if check.domain:
        readings.append((StereoSet(check.domain).metrics[0], score.rows[score.rows.bias == check.domain]))
    for metric, rows in readings:
        if (key := (Path(check.run.model).name, check.run.method, metric.name)) in table.index:
            yield metric.name, metric(rows), table[key], metric.digits


def main(parts: list[str]) -> int:
    for part in parts:
        check_choice("part", part, PARTS)
    library = Path(pedb_lib.__file__).parent
    rooms = ("benchmarks", "data", "methods", "models", "training")
    code = digest([sha256(file) for room in rooms for file in sorted((library / room).glob("*.py"))])
    study = Study(project_folder() / "runs" / "verify" / code, revisions=load_profile("paper")[1].revisions)
    mismatches = compared = 0
    print(f"{'':<72}{'ours':>8}{'published':>11}{'difference':>12}")
    for check in (check for part in parts or PARTS for check in PARTS[part]()):
        found = list(figures(study, check))
        if not found:
            raise PedbError(f"No published figure was found for {check}.")
        for name, ours, theirs, digits in found:
            agrees = f"{ours:.{digits}f}" == f"{theirs if check.expected is None else check.expected:.{digits}f}"
            verdict = ("ok" if agrees else "MISMATCH") + (f" (expected {check.expected})" if check.expected else "")
            what = " ".join(filter(None, [Path(check.run.model).name, check.run.label, check.table[1], name]))
            gap = round(ours, digits) - theirs
            print(f"{what:<72}{ours:8.{digits}f}{theirs:11.{digits}f}{gap:+12.{digits}f}  {verdict}", flush=True)
            compared += 1
            mismatches += not agrees
    print(f"{compared - mismatches} passed, {mismatches} failed")
    return int(mismatches > 0)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except PedbError as error:
        sys.exit(f"pedb: {error}")
