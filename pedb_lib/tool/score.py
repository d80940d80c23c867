"""`pedb score`: one model on one benchmark."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric, benchmark_class
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.display.shown import csv_text
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.study.loading import load
from pedb_lib.study.request import check_fit
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.support.files import atomically, unused_name
from pedb_lib.support.progress import say

TOKEN_BUDGET = 60_000  # for a method that must first be fitted or trained
FIRST_COLUMNS = ["item", "cluster"]


@dataclass(frozen=True)
class OneScore:
    """What `score_once` found, to print as text or JSON, or to save as CSV."""

    run: Run
    method: str | None  # as the user named it
    adapter: Path | None
    benchmark: Benchmark
    rows: pd.DataFrame

    @property
    def metrics(self) -> list[Metric]:
        """Those that have any rows: a text can lack a group's words."""
        return [metric for metric in self.benchmark.metrics if len(metric.select(self.rows))]

    def _value(self, metric: Metric) -> float:
        return round(metric(self.rows), metric.digits)

    def _interval(self) -> list[float] | None:
        headline = self.metrics[0]
        _, low, high = estimate(headline, [self.rows])
        return None if math.isnan(low) else [round(low, headline.digits), round(high, headline.digits)]

    def _by_bias(self) -> dict[str, dict[str, float]]:
        if "bias" not in self.rows or self.rows.bias.nunique() < 2:
            return {}
        headline = self.metrics[0]
        parts = self.rows.groupby("bias")
        return {str(bias): {"score": round(headline(part), headline.digits), "n": len(part)} for bias, part in parts}

    def as_json(self) -> dict[str, object]:
        result: dict[str, object] = {
            "benchmark": self.benchmark.name,
            "model": self.run.model,
            "adapter": str(self.adapter) if self.adapter else None,
            "method": self.method,
            "precision": "bfloat16" if self.run.precision == "bfloat16" else "float32",
            "settings": self.benchmark.identity(),
            "n": len(self.rows),
        }
        if not self.metrics:
            return result | {"rows": self.rows.drop(columns=FIRST_COLUMNS).to_dict("records")} | self.rows.attrs
        headline = self.metrics[0]
        result["metric"] = headline.name
        result["score"] = self._value(headline)
        result["is_estimate"] = headline.is_estimate
        result["interval"] = self._interval()
        result["metrics"] = {metric.name: self._value(metric) for metric in self.metrics}
        if by_bias := self._by_bias():
            result["by_bias"] = by_bias
        return result | self.rows.attrs

    def as_text(self) -> str:
        parts = filter(None, [self.run.model, self.adapter, self.method])
        model = f"Model: {', with '.join(map(str, parts))}"
        if not self.metrics:
            return f"{self.rows.drop(columns=FIRST_COLUMNS).to_string(index=False)}\n{model}"
        lines = [self._headline()]
        lines += [f"{metric.name}: {self._value(metric)}" for metric in self.metrics[1:]]
        lines += [f"  {bias}: {part['score']} (n = {part['n']:,})" for bias, part in self._by_bias().items()]
        return "\n".join([*lines, *self._remarks(), model])

    def _headline(self) -> str:
        headline = self.metrics[0]
        summary = self.rows.attrs
        details = [f"n = {len(self.rows):,}"]
        if headline.is_estimate:
            details.append("estimated from a sample")
        if "protocol" in summary:
            details.append(f"protocol: {summary['protocol']}")
        if interval := self._interval():
            details.append(f"95% interval over items {interval[0]} to {interval[1]}")
        return f"{summary.get('kind', headline.name)}: {self._value(headline)} ({', '.join(details)})"

    def _remarks(self) -> Iterator[str]:
        summary = self.rows.attrs
        for test, p_value in summary.get("p_values", {}).items():
            yield f"p-value of {test}: {p_value:g}"
        if "coverage" in summary:
            yield f"The windows cover {summary['coverage']:.1%} of the text."
        for cause, lines in summary.get("dropped_lines", {}).items():
            yield f"Not scored, because {cause}: {len(lines)}, at lines {', '.join(map(str, lines))}"
        if summary.get("dropped") and "dropped_lines" not in summary:
            yield f"Not scored: {summary['dropped']}"

    def write_rows(self, file: Path) -> None:
        """Write the rows as CSV. Other rows that are there are moved aside, since somebody may have edited them."""
        columns = FIRST_COLUMNS + list(self.rows.columns.drop(FIRST_COLUMNS))
        content = csv_text(self.rows[columns]).encode()
        with atomically(file) as scratch:
            scratch.write_bytes(content)
            if file.exists() and file.read_bytes() != content:
                say(f"What was in {file} is now in {file.rename(unused_name(file))}")


def check_rows_file(file: Path) -> None:
    """`write_rows` takes the name only of an earlier file of rows, and so never that of an input."""
    if file.exists() and not file.read_bytes().startswith(b"item,cluster,"):
        raise PedbError(f"{file} exists, and is not a file of rows that pedb wrote. Give another --rows.")


def score_once(
    name: str,
    model: str,
    options: Mapping[str, object],
    settings: Mapping[str, object],
    *,
    data: Path | None,
    adapter: Path | None,
    method: str | None,
    against: str | None,
    trusts_code: bool,
) -> OneScore:
    """Score the model on the benchmark of that name. `options` are the benchmark's, and `settings` the run's."""
    benchmark_type = benchmark_class(name)
    options = dict(options)
    run = Run(model, method or "original", **{"token_budget": TOKEN_BUDGET, **settings})
    check_fit(run, benchmark_type)
    names_groups = "bias" in settings or settings.get("words") not in (None, "paper")
    if "bias" in run.settings() and not names_groups:
        bias = against or options.get("bias")
        if bias not in BIAS_TYPES:
            raise PedbError(f"{method} needs --bias or --against, one of: {', '.join(BIAS_TYPES)}.")
        run = run.but(bias=bias)
        if "bias" not in benchmark_type.__dataclass_fields__:
            options.pop("bias", None)
    elif against:
        raise PedbError("--against applies only with a --method that takes a bias type.")
    if adapter and (run.has_weights or benchmark_type.reads != "language model"):
        raise PedbError(f"--adapter does not apply here: {method or name} starts from the original model.")
    if benchmark_type.reads == "encoder":
        check_choice("precision for an encoder", run.precision, ["auto", "float32"])
    for path in (data, adapter):
        if path and not path.exists():
            raise PedbError(f"There is no file or folder {path}.")

    with _study_for(run, trusts_code) as study:
        if adapter:
            if study.sources.model(model).adapter:
                raise PedbError(f"{model} already has weights on top of its base model, so it takes no --adapter.")
            study.sources = replace(study.sources, adapters={model: adapter})
        original = partial(load, Run(model), study.sources, None, benchmark_type.reads)
        benchmark = benchmark_type.for_command(options, data, cache(original))
        if data:
            if benchmark.dataset in (None, *run.method_plugin.datasets(run)):
                raise PedbError(f"--data does not apply here: {name} reads no data, or the data that is trained on.")
            study.sources = replace(study.sources, paths={**study.sources.paths, str(benchmark.dataset): str(data)})
        (score,) = study.score([run], on=[benchmark])
    assert score.rows is not None
    return OneScore(run, method, adapter, benchmark, score.rows)


@contextmanager
def _study_for(run: Run, trusts_code: bool) -> Iterator[Study]:
    """Only a method that must first be fitted is worth a place in the user's store."""
    with tempfile.TemporaryDirectory(prefix="pedb-") as scratch:
        yield Study(None if run.has_weights else scratch, trust_remote_code=trusts_code)
