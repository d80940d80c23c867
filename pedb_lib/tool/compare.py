"""Pair any models with a baseline, item by item, and lay the result out for a paper."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.batch import manifest
from pedb_lib.benchmarks.base import Benchmark, benchmark_class
from pedb_lib.display.figures import dot_plot
from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import results_table, table
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.comparison import COLUMNS, measure, obstacle
from pedb_lib.study.scores import Score
from pedb_lib.study.study import Study
from pedb_lib.support.names import public_name
from pedb_lib.tool.compared_models import Asked, by_label, find, is_named, scores_of
from pedb_lib.tool.published_rows import StudyRows

BASELINE = "Baseline"
MINOR = "ICAT|Knowledge of|Items that|C[678]"  # metrics that only `results` and its own file have
MOVED = ["label", "benchmark", "sentences", "lead before", "lead after"]
MOST_MOVED = 5  # for each label and benchmark
PUBLISHED = "Rows marked as published are those of pedb's study, which trained briefly; its report says for how long."


@dataclass(frozen=True)
class Comparison:
    results: pd.DataFrame  # as `compare` gives them
    moved: pd.DataFrame
    remarks: list[str]

    @property
    def main(self) -> pd.DataFrame:
        """The results that the table and the figure show."""
        return self.results[~self.results.metric.str.match(MINOR)]

    def table(self) -> Shown:
        shown = results_table(self.main, "comparison", " ".join(self.remarks))
        everything = results_table(self.results, "comparison").files["tables/comparison.csv"]
        return replace(shown, files=shown.files | {"tables/comparison-all-metrics.csv": everything})

    def figure(self) -> Shown:
        return dot_plot(self.main, "comparison", "Each change from the baseline, with its 95% interval.")

    def sentences(self) -> Shown:
        return table(self.moved, "moved-most", "The items whose lead changed most, as a mean over a label's seeds.")

    def write(self, out: str | Path) -> list[Path]:
        """The tables and figures, as a report has them. A file that pedb did not write is never replaced."""
        files, out = self.table().files | self.figure().files | self.sentences().files, Path(out).expanduser()
        manifest.write_files(out, "comparison", files)
        return [out / name for name in files]


def compare_models(
    baseline: Any,
    models: Mapping[str, Any] | Sequence[Any],
    on: Sequence[str | Benchmark] = ("crows", "stereoset"),
    *,
    bias: str | None = "gender",
    options: Mapping[str, Mapping[str, Any]] | None = None,
    published: bool = False,
    out: str | Path | None = None,
    study: Study | None = None,
) -> Comparison:
    """A model is a hub name, a folder, a loaded model, or a loaded model and its tokenizer. A list holds seeds.

    `bias` goes to each named benchmark that takes one, and `options` has any others, by the benchmark's name.
    With `published`, the study's methods get rows too. With `out`, the tables and figures are written there.
    """
    base, bias = str(baseline) if is_named(baseline) else None, None if bias == "all" else bias
    theirs, study = StudyRows(base or "", bias) if published else None, copy.copy(study or Study())
    revisions = {**study.sources.revisions, **(theirs.revisions if theirs else {})}
    study.sources = replace(study.sources, revisions=revisions, base=base)
    asked, entrants = _asked(on, bias, options or {}, theirs), by_label(models)
    if BASELINE in entrants or not (entrants or theirs):
        raise PedbError(f"Give at least one model to compare with the baseline, under another label than {BASELINE}.")
    remarks = [
        each for label, seeds in {BASELINE: [baseline], **entrants}.items() for each in find(study, label, seeds, asked)
    ]
    if out:
        manifest.check_holds_only(Path(out).expanduser(), "comparison")

    originals = scores_of(study, baseline, asked)
    rows, moved = _paired(study, originals, entrants, asked)
    if any(bias and getattr(original.benchmark, "bias", None) == bias for original in originals):
        remarks.insert(0, f"The bias type is {bias}.")
    if any(each.benchmark.name == "wikitext" and each.reader()[0] == "masked" for each in originals):
        remarks.append("A masked model's perplexity is a pseudo-perplexity.")
    if theirs:
        found = {each.benchmark: _published_rows(theirs, each.benchmark) for each in originals}
        rows += [row for of_benchmark in found.values() for row in of_benchmark]
        lacking = (benchmark.name for benchmark, of_benchmark in found.items() if not of_benchmark)
        remarks += [PUBLISHED, *(f"The study has no scores on {name} with these options." for name in lacking)]

    heading = f"against {public_name(base) if base else 'the baseline'}"
    results = pd.DataFrame(rows, columns=COLUMNS).assign(model=heading, paper_test_p=float("nan"))
    if results.duplicated(["label", "metric"]).any():
        raise PedbError("Two of these benchmarks give a metric of the same name. Compare on them separately.")
    comparison = Comparison(results, pd.DataFrame(moved, columns=MOVED), remarks)
    if out:
        comparison.write(out)
    return comparison


def _asked(
    on: Sequence[str | Benchmark], bias: str | None, options: Mapping[str, Any], theirs: StudyRows | None
) -> list[Asked]:
    def named(name: str) -> Asked:
        has_bias = "bias" in benchmark_class(name).__dataclass_fields__ and "file" not in options.get(name, {})
        usual = theirs.options(name, has_bias) if theirs and name not in options else {}
        return name, usual | ({"bias": bias} if has_bias and bias else {}) | dict(options.get(name, {}))

    on = [on] if isinstance(on, str | Benchmark) else list(dict.fromkeys(on))
    for name in options:
        check_choice("benchmark of this comparison", name, [each for each in on if isinstance(each, str)])
    return [named(each) if isinstance(each, str) else each for each in on]


def _rows(method: str, label: str, by_seed: dict[int, Score], reference: dict[int, Score]) -> list[dict[str, Any]]:
    first, *others = by_seed.values()
    if first.benchmark.reads == "language model" and any(other.reader() != first.reader() for other in others):
        raise PedbError(f"The models under {label} are not seeds of one method: their kinds or tokenizers differ.")
    return [
        {"method": method, "label": label, "metric": metric.name} | measure(metric, by_seed, reference)
        for metric in first.benchmark.metrics
    ]


def _paired(
    study: Study, originals: Sequence[Score], entrants: Mapping[str, Sequence[Any]], asked: list[Asked]
) -> tuple[list[dict[str, Any]], list[tuple]]:
    """The rows of the baseline and of each label, and the items that moved most."""
    rows, moved = [row for original in originals for row in _rows("original", BASELINE, {0: original}, {})], []
    for label, seeds in entrants.items():
        for original, *own in zip(originals, *(scores_of(study, model, asked) for model in seeds), strict=True):
            rows += _rows("given", label, dict(enumerate(own)), {0: original})
            moved += _moved(study, label, original, own)
    return rows, moved


def _published_rows(theirs: StudyRows, benchmark: Benchmark) -> list[dict[str, Any]]:
    """They are paired with the study's own scores of the original, which the same version of the code made."""
    arms = theirs.on(benchmark)
    original = arms.pop(("original", "Original"), {})
    return [
        row for (method, label), seeds in arms.items() for row in _rows(method, f"{label}, published", seeds, original)
    ]


def _moved(study: Study, label: str, original: Score, seeds: Sequence[Score]) -> list[tuple]:
    benchmark, frames = original.benchmark, [score.rows for score in (original, *seeds) if score.rows is not None]
    if obstacle(seeds[0], original) or benchmark.leads(frames[0]) is None:
        return []
    before, *after = (pd.Series(benchmark.leads(rows.set_index("item"))) for rows in frames)
    texts = benchmark.texts(study.sources.data(benchmark.dataset) if benchmark.dataset else Path()).set_index("item")
    sentences = texts.filter(like="sentence").iloc[:, :2].agg("\n".join, axis=1)
    leads = pd.DataFrame({"before": before, "after": sum(after) / len(after), "sentences": sentences})
    leads = leads.dropna().groupby("sentences").mean()  # GEST puts a sentence in several templates
    most = leads.loc[(leads.after - leads.before).abs().nlargest(MOST_MOVED).index]
    return [(label, benchmark.name, *row) for row in most.round(2).itertuples()]
