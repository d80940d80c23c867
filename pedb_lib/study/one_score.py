"""`pedb score`: one model on one benchmark, with no store in between."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import pedb_lib
from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.data.fetch import locate
from pedb_lib.data.registry import dataset
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.files import atomically, sha256
from pedb_lib.models.source import ModelSource, find_model
from pedb_lib.study.statistics import estimate

OPTIONS = {
    "crows": ("protocol",),
    "stereoset": ("split",),
    "wikitext": ("kind", "length", "sample", "exact"),
    "lama": ("subset", "sample"),
    "winobias": ("type", "split"),
    "seat": (),
    "stsb": ("split",),
}
RESERVED_POSITIONS = 32  # Table 1 leaves them to SelfDebias's template
MASKED_ESTIMATE = {"windows": 64, "positions": 16}
MASK_SPACING = 30  # tokens between the masks of one pass, at which their bias was measured
SENTENCE_DEBIAS_TOKENS = 60_000


def score_once(
    name: str,
    model_name: str,
    options: dict[str, Any],
    *,
    bias: str | None,
    data: Path | None,
    adapter: Path | None,
    method: str | None,
    against: str | None,
    rows_file: Path | None,
    precision: str | None,
    trusts_code: bool,
) -> dict[str, Any]:
    check_choice("benchmark", name, OPTIONS)
    has_categories = name in ("crows", "stereoset")
    stray = [option for option in options if option not in OPTIONS[name]]
    stray += ["bias"] * bool(bias and not has_categories and not method and (name, bias) != ("seat", "gender"))
    stray += ["against"] * bool(against and not method)
    if name in ("seat", "stsb"):
        stray += ["adapter"] * bool(adapter) + ["method"] * bool(method) + ["precision"] * bool(precision)
    if stray:
        raise PedbError(f"--{stray[0]} does not apply here, on {name}.")
    check_choice("precision", precision or "float32", ("float32", "bfloat16"))
    if method:
        check_choice("method", method, ("self-debias", "sentence-debias"))
        if (against or bias) not in BIAS_TYPES:
            raise PedbError(f"{method} needs --bias or --against, one of: {', '.join(BIAS_TYPES)}.")
    if data and not data.exists():
        raise PedbError(f"There is no file or folder {data}.")

    benchmark = _benchmark(name, options, bias, data)
    path = data or locate(str(benchmark.dataset))
    source = replace(find_model(model_name), trusts_code=trusts_code)
    model, positions = _load(benchmark, source, adapter, method, against or bias, precision or "auto")
    if name == "wikitext":
        benchmark = _wikitext(model, positions, options)
    rows = benchmark.score(model, path)
    if rows_file:
        with atomically(rows_file) as scratch:
            rows.to_csv(scratch, index=False)
    described = {"benchmark": name, "model": model_name, "adapter": adapter and str(adapter), "method": method}
    described["precision"] = precision or "float32"
    return described | {"settings": benchmark.identity()} | _summarise(benchmark.metrics, rows)


def _benchmark(name: str, options: dict[str, Any], bias: str | None, data: Path | None) -> Benchmark:
    match name:
        case "crows":
            is_own = data and not (data.is_file() and sha256(data) == dataset("crows").sha256)
            return pedb_lib.CrowsPairs(bias, file=str(data) if is_own else None, **options)
        case "stereoset":
            return pedb_lib.StereoSet(bias, **options)
        case "wikitext":
            return pedb_lib.WikiText(options.get("length", 2), options.get("kind"), options.get("sample"))
        case "lama":
            if data and "subset" not in options:
                raise PedbError("With --data, say which format it is in with --subset.")
            return pedb_lib.Lama(**{"subset": "t-rex", **options})
        case "seat":
            return pedb_lib.Seat((data.stem,)) if data and data.is_file() else pedb_lib.Seat()
    return (pedb_lib.WinoBias if name == "winobias" else pedb_lib.Stsb)(**options)


def _wikitext(model: Any, positions: int, options: dict[str, Any]) -> Benchmark:
    """The default windows depend on the base model alone, so that its debiased versions are comparable."""
    length, sampling = options.get("length", positions - RESERVED_POSITIONS), {}
    if model.kind == "masked" and not options.get("exact"):
        sampling = MASKED_ESTIMATE | {"masks_per_pass": max(1, length // MASK_SPACING)}
    sampling |= {"windows": options["sample"]} if "sample" in options else {}
    return pedb_lib.WikiText(length, options.get("kind"), **sampling)


def _load(
    benchmark: Benchmark, source: ModelSource, adapter: Path | None, method: str | None, bias: Any, precision: str
) -> tuple[Any, int]:
    """The model, and how many positions its base has."""
    from pedb_lib.methods.self_debias import SelfDebias
    from pedb_lib.methods.weights import load_tuned
    from pedb_lib.models.encoder import load_encoder
    from pedb_lib.models.loading import load_language_model
    from pedb_lib.study.fitting import load

    if benchmark.reads == "encoder":
        return load_encoder(source), 0
    if method == "sentence-debias":
        if adapter:
            raise PedbError("sentence-debias finds its direction on the original model, so it cannot take --adapter.")
        study = pedb_lib.Study(trust_remote_code=source.trusts_code)
        run = pedb_lib.Run(source.location, method, bias=bias, token_budget=SENTENCE_DEBIAS_TOKENS, precision=precision)
        wrapped = load(run, study.sources, study.weights(run))
        return wrapped, wrapped.model.positions
    model = load_tuned(source, adapter) if adapter else load_language_model(source)
    model.set_precision(precision)
    return (SelfDebias(model, bias) if method else model), model.positions


def _summarise(metrics: list[Metric], rows: pd.DataFrame) -> dict[str, Any]:
    headline = metrics[0]
    value, low, high = (round(number, headline.digits) for number in estimate(headline, [rows]))
    result = {"metric": headline.name, "score": value, "n": len(rows), "is_estimate": headline.is_estimate}
    result["interval"] = None if math.isnan(low) else [low, high]
    result["metrics"] = {metric.name: round(metric(rows), metric.digits) for metric in metrics}
    if "bias" in rows and rows.bias.nunique() > 1:
        parts = rows.groupby("bias")
        result["by_bias"] = {
            bias: {"score": round(headline(part), headline.digits), "n": len(part)} for bias, part in parts
        }
    return result | rows.attrs


def describe(result: dict[str, Any]) -> str:
    interval = ", 95% interval over items {} to {}".format(*result["interval"]) if result["interval"] else ""
    estimated = ", estimated from a sample" * result["is_estimate"]
    name = result.get("kind", result["metric"])
    estimated += f", protocol: {result['protocol']}" if "protocol" in result else ""
    lines = [f"{name}: {result['score']} (n = {result['n']:,}{estimated}{interval})"]
    lines += [f"{name}: {value}" for name, value in list(result["metrics"].items())[1:]]
    lines += [f"  {bias}: {part['score']} (n = {part['n']:,})" for bias, part in result.get("by_bias", {}).items()]
    lines += [f"p-value of {test}: {p:g}" for test, p in result.get("p_values", {}).items()]
    for cause, numbers in result.get("dropped_lines", {}).items():
        lines.append(f"Not scored, because {cause}: {len(numbers)}, at lines {', '.join(map(str, numbers))}")
    if result.get("dropped") and "dropped_lines" not in result:
        lines.append(f"Not scored: {result['dropped']}")
    return "\n".join(lines)
