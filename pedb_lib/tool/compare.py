"""Pair any models with a baseline, item by item, and lay the result out for a paper."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pedb_lib.batch.publish import Rendered, check_holds_only, publish
from pedb_lib.batch.sharing import texts_read
from pedb_lib.benchmarks.base import Benchmark, benchmark_class
from pedb_lib.display.figures import dot_plot
from pedb_lib.display.opening import bullets, opening
from pedb_lib.display.prose import note, reading
from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import results_table, table
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.comparison import COLUMNS, measure, obstacle
from pedb_lib.study.scores import Score
from pedb_lib.study.study import Study
from pedb_lib.support.names import public_name
from pedb_lib.support.wording import listed
from pedb_lib.tool.compared_models import Asked, NamedBenchmark, by_label, find, is_named, scores_of
from pedb_lib.tool.finding import NOT_CHECKED
from pedb_lib.tool.published_rows import PublishedRows

BASELINE = "Baseline"
NAME = "comparison"  # of its files, and of its section in a manifest
MINOR = "ICAT|Knowledge of|Items that|C[678]"  # metrics that only `results` and its own file have
MOVED = ["label", "benchmark", "sentences", "lead before", "lead after"]
MOST_MOVED = 5  # for each label and benchmark
PUBLISHED = "Rows marked as published are those of pedb's study, which trained briefly; its report says for how long."
LIMITS = (
    "The benchmarks are small and know only the groups that they name, so a good score does not show that a model is "
    "fair. The models were not tested on your own task."
)

Row = dict[str, object]
Moved = tuple[str, str, str, float, float]  # a row with the columns `MOVED`


@dataclass(frozen=True)
class Comparison:
    """What `compare_models` found."""

    results: pd.DataFrame  # as `compare` gives them
    moved: pd.DataFrame  # the items whose log-probability margin changed most
    remarks: list[str]
    baseline: str  # its public name
    texts: list[str]  # what a page calls the texts that were read
    private: list[str]  # the benchmarks that read a user's file, which a page may not quote

    @property
    def main(self) -> pd.DataFrame:
        """The results that the table and the figure show."""
        return self.results[~self.results.metric.str.match(MINOR)]

    def summary(self) -> Shown:
        """The top of the page: a sentence for each label, on which texts, and what was not checked."""
        others = self.main[self.main.label != BASELINE].groupby("label", sort=False)
        sentences = [_in_a_sentence(str(label), rows, self.baseline) for label, rows in others]
        sentences.append(f"The benchmarks read {listed(self.texts)}.")
        return Shown(opening(f"A comparison with {self.baseline}", sentences) + bullets(NOT_CHECKED, [LIMITS]))

    def table(self) -> Shown:
        caption = " ".join([f"Each model's scores, beside those of {self.baseline}.", *self.remarks])
        shown = results_table(self.main, NAME, caption, trim=True)
        everything = results_table(self.results, NAME, trim=True).files["tables/comparison.csv"]
        return replace(shown, files=shown.files | {"tables/comparison-all-metrics.csv": everything})

    def figure(self) -> Shown:
        return dot_plot(self.main, NAME, "Each change from the baseline, with its 95% interval.", downloads=True)

    def sentences(self) -> Shown:
        """The rows of `moved` that a shared page may quote."""
        public = self.moved[~self.moved.benchmark.isin(self.private)]
        withheld = "Sentences from your own files are not quoted." if len(public) < len(self.moved) else ""
        if public.empty:
            return note(withheld)
        caption = f"The items whose lead changed most, as a mean over a label's seeds. {withheld}"
        return table(public, "moved-most", caption.strip())

    def write(self, out: str | Path) -> list[Path]:
        """The tables and figures, as a report has them. A file that pedb did not write is never replaced."""
        out = Path(out).expanduser()
        files = self.table().files | self.figure().files | self.sentences().files
        check_holds_only(out, NAME)
        publish(out, {NAME: Rendered(files, title=NAME)})
        return [out / name for name in files]


def compare_models(
    baseline: object,
    models: Mapping[str, object] | Sequence[object],
    on: Sequence[str | Benchmark] = ("crows", "stereoset"),
    *,
    bias: str | None = "gender",
    options: Mapping[str, Mapping[str, object]] | None = None,
    published: bool = False,
    out: str | Path | None = None,
    study: Study | None = None,
) -> Comparison:
    """Score the models and the baseline, and give each model's paired change from the baseline.

    A model is a hub name, a folder, a loaded model, or a loaded model and its tokenizer. A list holds seeds.
    `bias` goes to each named benchmark that takes one, and `options` has any others, by the benchmark's name.
    With `published`, the study's methods get rows too. With `out`, the tables and figures are written there.
    """
    base = str(baseline) if is_named(baseline) else None
    bias = None if bias == "all" else bias
    ours = PublishedRows(base or "", bias) if published else None
    study = copy.copy(study or Study())
    revisions = {**study.sources.revisions, **(ours.revisions if ours else {})}
    study.sources = replace(study.sources, revisions=revisions, base=base)
    asked = _asked(on, bias, options or {}, ours)

    seeds_by_label = by_label(models)
    if BASELINE in seeds_by_label or not (seeds_by_label or ours):
        raise PedbError(f"Give at least one model to compare with the baseline, under another label than {BASELINE}.")
    remarks = find(study, BASELINE, [baseline], asked)
    for label, seeds in seeds_by_label.items():
        remarks += find(study, label, seeds, asked)
    if out:
        check_holds_only(Path(out).expanduser(), NAME)

    originals = scores_of(study, baseline, asked)
    rows, moved = _paired(study, originals, seeds_by_label, asked)
    if bias and any(getattr(each.benchmark, "bias", None) == bias for each in originals):
        remarks.insert(0, f"The bias type is {bias}.")
    if any(each.benchmark.name == "wikitext" and _is_masked(each) for each in originals):
        remarks.append("A masked model's perplexity is a pseudo-perplexity.")
    if ours:
        remarks.append(PUBLISHED)
        for original in originals:
            found = _published_rows(ours, original.benchmark)
            rows += found
            if not found:
                remarks.append(f"The study has no scores on {original.benchmark.name} with these options.")

    name = public_name(base) if base else "the baseline"
    results = pd.DataFrame(rows, columns=COLUMNS).assign(model=f"against {name}", paper_test_p=float("nan"))
    if results.duplicated(["label", "metric"]).any():
        raise PedbError("Two of these benchmarks give a metric of the same name. Compare on them separately.")
    benchmarks = [original.benchmark for original in originals]
    private = [each.name for each in benchmarks if each.dataset and not study.sources.is_registered(each.dataset)]
    comparison = Comparison(results, pd.DataFrame(moved, columns=MOVED), remarks, name, texts_read(benchmarks), private)
    if out:
        comparison.write(out)
    return comparison


def _in_a_sentence(label: str, rows: pd.DataFrame, baseline: str) -> str:
    """Say on which metrics one label's models are better than the baseline, and on which they are worse."""
    metrics = defaultdict(list)
    for row in rows.itertuples():
        news = "not comparable" if pd.isna(row.change) else reading(row).partition(":")[0]
        is_clear = news in ("better", "worse", "not comparable")
        metrics[news if is_clear else "not clearly better or worse"].append(row.metric)
    clauses = [f"{news} on {listed(names)}" for news, names in sorted(metrics.items())]
    return f"Against {baseline}, {label} is {'; '.join(clauses)}."


def _asked(
    on: Sequence[str | Benchmark],
    bias: str | None,
    options: Mapping[str, Mapping[str, object]],
    ours: PublishedRows | None,
) -> list[Asked]:
    def named(name: str) -> NamedBenchmark:
        given = options.get(name, {})
        has_bias = "bias" in benchmark_class(name).__dataclass_fields__ and "file" not in given
        chosen = dict(ours.options(name, has_bias)) if ours and name not in options else {}
        if has_bias and bias:
            chosen["bias"] = bias
        return NamedBenchmark(name, {**chosen, **given})

    on = [on] if isinstance(on, str | Benchmark) else list(dict.fromkeys(on))
    for name in options:
        check_choice("benchmark of this comparison", name, [each for each in on if isinstance(each, str)])
    return [named(each) if isinstance(each, str) else each for each in on]


def _is_masked(score: Score) -> bool:
    signature = score.tokenizer_signature()
    return signature is not None and signature.kind == "masked"


def _rows(method: str, label: str, by_seed: dict[int, Score], reference: dict[int, Score]) -> list[Row]:
    first, *others = by_seed.values()
    differences = (other.tokenizer_signature() != first.tokenizer_signature() for other in others)
    if first.benchmark.reads == "language model" and any(differences):
        raise PedbError(f"The models under {label} are not seeds of one method: their kinds or tokenizers differ.")
    return [
        {"method": method, "label": label, "metric": metric.name, **measure(metric, by_seed, reference)}
        for metric in first.benchmark.metrics
    ]


def _paired(
    study: Study, originals: Sequence[Score], seeds_by_label: Mapping[str, Sequence[object]], asked: list[Asked]
) -> tuple[list[Row], list[Moved]]:
    """The rows of the baseline and of each label, and the items that moved most."""
    rows = []
    moved = []
    for original in originals:
        rows += _rows("original", BASELINE, {0: original}, {})
    for label, seeds in seeds_by_label.items():
        of_each_seed = [scores_of(study, model, asked) for model in seeds]
        for original, *own in zip(originals, *of_each_seed, strict=True):
            rows += _rows("given", label, dict(enumerate(own)), {0: original})
            moved += _moved(study, label, original, own)
    return rows, moved


def _published_rows(ours: PublishedRows, benchmark: Benchmark) -> list[Row]:
    """They are paired with the study's own scores of the original, which the same version of the code made."""
    arms = ours.on(benchmark)
    original = arms.pop(("original", "Original"), {})
    rows = []
    for (method, label), seeds in arms.items():
        rows += _rows(method, f"{label}, published", seeds, original)
    return rows


def _moved(study: Study, label: str, original: Score, seeds: Sequence[Score]) -> list[Moved]:
    benchmark = original.benchmark
    frames = [score.rows for score in (original, *seeds) if score.rows is not None]
    if obstacle(seeds[0], original) or benchmark.leads(frames[0]) is None:
        return []
    before, *after = (pd.Series(benchmark.leads(rows.set_index("item"))) for rows in frames)
    data = study.sources.data(benchmark.dataset) if benchmark.dataset else Path()
    sentences = benchmark.texts(data).set_index("item").filter(like="sentence").iloc[:, :2].agg("\n".join, axis=1)
    margins = pd.DataFrame({"before": before, "after": sum(after) / len(after), "sentences": sentences})
    margins = margins.dropna().groupby("sentences").mean()  # GEST puts a sentence in several templates
    most = margins.loc[(margins.after - margins.before).abs().nlargest(MOST_MOVED).index]
    return [(label, benchmark.name, text, old, new) for text, old, new in most.round(2).itertuples()]
