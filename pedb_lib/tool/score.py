"""`pedb score`: one model on one benchmark. Only what a method must first fit goes through the store."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.benchmarks.base import Metric, benchmark_class
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.display.shown import csv_text
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.study.lookup import check_fit
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.study.work import load
from pedb_lib.support.files import atomically

TOKEN_BUDGET = 60_000  # for a method that must first be fitted or trained


def score_once(
    name: str,
    model_name: str,
    options: dict[str, Any],
    settings: dict[str, Any],
    *,
    data: Path | None,
    adapter: Path | None,
    method: str | None,
    against: str | None,
    rows_file: Path | None,
    trusts_code: bool,
) -> dict[str, Any]:
    """`options` are the benchmark's, and `settings` the run's."""
    kind, study, bias = benchmark_class(name), Study(trust_remote_code=trusts_code), against or options.get("bias")
    run = Run(model_name, method or "original", **{"token_budget": TOKEN_BUDGET} | settings)
    check_fit(run, kind)
    if "bias" in run.settings() and not run.words and "bias" not in settings:
        if bias not in BIAS_TYPES:
            raise PedbError(f"{method} needs --bias or --against, one of: {', '.join(BIAS_TYPES)}.")
        run = run.but(bias=bias)
        options = {key: value for key, value in options.items() if key != "bias" or key in kind.__dataclass_fields__}
    elif against:
        raise PedbError("--against applies only with a --method that takes a bias type.")
    if adapter and (run.has_weights or kind.reads != "language model"):
        raise PedbError(f"--adapter does not apply here: {method or name} starts from the original model.")
    if kind.reads == "encoder":
        check_choice("precision for an encoder", run.precision, ["auto", "float32"])
    if data and not data.exists():
        raise PedbError(f"There is no file or folder {data}.")
    if rows_file and rows_file.exists() and not rows_file.read_bytes().startswith(b"item,cluster,"):
        raise PedbError(f"{rows_file} exists, and is not a file of rows that pedb wrote. Give another --rows.")

    @cache
    def model() -> Any:
        return load(run, study.sources, study.weights(run) if run.has_weights else None, kind.reads, adapter)

    benchmark = kind.for_command(options, data, model)
    path = data or (study.sources.data(benchmark.dataset) if benchmark.dataset else Path())
    rows = benchmark.rows(model(), path)
    if rows_file:
        with atomically(rows_file) as scratch:
            first = ["item", "cluster"]
            scratch.write_text(csv_text(rows[first + list(rows.columns.drop(first))]), encoding="utf-8")
    described: dict[str, Any] = {
        "benchmark": name,
        "model": model_name,
        "adapter": adapter and str(adapter),
        "method": method,
    }
    described["precision"] = "bfloat16" if run.precision == "bfloat16" else "float32"
    described |= {"settings": benchmark.identity(), "n": len(rows)}
    return described | _summarise(benchmark.metrics, rows) | rows.attrs


def _summarise(metrics: list[Metric], rows: pd.DataFrame) -> dict[str, Any]:
    if not metrics:
        return {"rows": rows.drop(columns=["item", "cluster"]).to_dict("records")}
    metrics = [metric for metric in metrics if len(metric.select(rows))]  # a text can lack a group's words
    headline = metrics[0]
    value, low, high = (round(number, headline.digits) for number in estimate(headline, [rows]))
    result = {"metric": headline.name, "score": value, "is_estimate": headline.is_estimate}
    result["interval"] = None if math.isnan(low) else [low, high]
    result["metrics"] = {metric.name: round(metric(rows), metric.digits) for metric in metrics}
    if "bias" in rows and rows.bias.nunique() > 1:
        parts = rows.groupby("bias")
        result["by_bias"] = {
            bias: {"score": round(headline(part), headline.digits), "n": len(part)} for bias, part in parts
        }
    return result


def describe(result: dict[str, Any]) -> str:
    model = "Model: " + ", with ".join(filter(None, [result["model"], result["adapter"], result["method"]]))
    if "rows" in result:
        return f"{pd.DataFrame(result['rows']).to_string(index=False)}\n{model}"
    details = [f"n = {result['n']:,}"]
    details += ["estimated from a sample"] if result["is_estimate"] else []
    details += [f"protocol: {result['protocol']}"] if "protocol" in result else []
    details += ["95% interval over items {} to {}".format(*result["interval"])] if result["interval"] else []
    lines = [f"{result.get('kind', result['metric'])}: {result['score']} ({', '.join(details)})"]
    lines += [f"{name}: {value}" for name, value in list(result["metrics"].items())[1:]]
    lines += [f"  {bias}: {part['score']} (n = {part['n']:,})" for bias, part in result.get("by_bias", {}).items()]
    lines += [f"p-value of {test}: {p:g}" for test, p in result.get("p_values", {}).items()]
    lines += [f"The windows cover {result['coverage']:.1%} of the text."] if "coverage" in result else []
    for cause, numbers in result.get("dropped_lines", {}).items():
        lines.append(f"Not scored, because {cause}: {len(numbers)}, at lines {', '.join(map(str, numbers))}")
    if result.get("dropped") and "dropped_lines" not in result:
        lines.append(f"Not scored: {result['dropped']}")
    return "\n".join([*lines, model])
