"""The models of a comparison: their labels, and their scores."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from pedb_lib.benchmarks.base import Benchmark, benchmark_class
from pedb_lib.errors import PedbError
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import IN_MEMORY, Score
from pedb_lib.study.study import Study
from pedb_lib.study.work import load
from pedb_lib.support.names import public_name, short_names

Asked = Benchmark | tuple[str, dict[str, Any]]  # or its name and options, whose defaults may depend on the model


def is_named(model: Any) -> bool:
    return isinstance(model, str | Path)


def by_label(models: Mapping[str, Any] | Sequence[Any]) -> dict[str, list[Any]]:
    """Each label's seeds, from a mapping, or from a list of "LABEL=MODEL" or "MODEL"."""
    if isinstance(models, Mapping):
        return {str(label): list(each) if _is_several(each) else [each] for label, each in models.items()}
    if not (_is_several(models) and all(map(is_named, models))):
        raise PedbError('Give the models as a list of names, or by label, such as {"Ours": model}.')
    pairs = [_labelled(str(each)) for each in models]
    names, found = short_names(model for label, model in pairs if not label), dict[str, list[Any]]()
    for label, model in pairs:
        found.setdefault(label or names[model], []).append(model)
    return found


def _is_several(models: Any) -> bool:
    """A model and its tokenizer are one."""
    return isinstance(models, list | tuple) and not any(hasattr(each, "get_vocab") for each in models)


def _labelled(argument: str) -> tuple[str, str]:
    """A label or a folder's name may itself have an equals sign, as in lr=0.1."""
    splits = [("", argument), *((argument[:at], argument[at + 1 :]) for at, c in enumerate(argument) if c == "=")]
    return next((each for each in splits if each[1] and Path(each[1]).expanduser().is_dir()), splits[-1])


def find(study: Study, label: str, models: list[Any], asked: Sequence[Asked]) -> list[str]:
    """Find every model before any is scored. Return a sentence for each that is applied to a base model."""
    sources = [study.sources.model(str(model)) for model in models if is_named(model)]
    distinct = {source.fingerprint for source in sources} | {id(model) for model in models if not is_named(model)}
    if not models or len(distinct) < len(models):
        raise PedbError(f"{label} needs at least one model, and each only once: a repeat would pass for another seed.")
    kinds = {(each if isinstance(each, Benchmark) else benchmark_class(each[0])).reads for each in asked}
    for source in sources if "language model" in kinds else ():
        if source.is_sentence_encoder:
            raise PedbError(f"{label} is a sentence encoder. Compare those on seat and stsb.")
        if source.revision is None and not (Path(source.location) / "tokenizer_config.json").exists():
            study.sources.reader(source.location)  # fails now, and not after the others have been scored
    bases = dict.fromkeys(public_name(source.location) for source in sources if source.adapter)
    return [f"{label} is applied to {base}." for base in bases]


def scores_of(study: Study, model: Any, asked: Sequence[Asked]) -> list[Score]:
    """One for each benchmark. A loaded model's are not stored, since nothing would tell that it had changed."""
    run = Run(str(model) if is_named(model) else IN_MEMORY)
    if is_named(model):
        benchmarks = _made(asked, cache(partial(load, run, study.sources, None)))
        return study.score([run], on=benchmarks)
    from pedb_lib.models.in_memory import copy_for_scoring

    loaded, scores = copy_for_scoring(model), []
    for benchmark in _made(asked, lambda: loaded):
        if (benchmark.reads == "language model") != hasattr(loaded, "kind"):
            raise PedbError(f"{benchmark.name} is for {benchmark.reads}s, and a loaded model of yours is not one.")
        data = study.sources.data(benchmark.dataset) if benchmark.dataset else Path()
        rows = study.sources.fixed(benchmark).rows(loaded, data)
        scores.append(Score(run, benchmark, rows, reader=partial(tuple, _reader(loaded))))
    return scores


def _reader(loaded: Any) -> tuple[Any, ...]:
    return (loaded.kind, loaded.tokenizer.get_vocab()) if hasattr(loaded, "kind") else ()


def _made(asked: Sequence[Asked], model: Any) -> list[Benchmark]:
    return [
        each if isinstance(each, Benchmark) else benchmark_class(each[0]).for_command(each[1], None, model)
        for each in asked
    ]
