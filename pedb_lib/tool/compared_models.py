"""The models of a comparison: their labels, and their scores."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, TypeGuard

from pedb_lib.benchmarks.base import Benchmark, benchmark_class
from pedb_lib.errors import PedbError
from pedb_lib.study.loading import load
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import IN_MEMORY, Score
from pedb_lib.study.study import Study
from pedb_lib.support.names import public_name, short_names


class NamedBenchmark(NamedTuple):
    """A benchmark that is made anew for each model, since its defaults may depend on that."""

    name: str
    options: dict[str, object]


Asked = Benchmark | NamedBenchmark


def is_named(model: object) -> bool:
    """Whether it is a name on the hub or a folder, and not a loaded model."""
    return isinstance(model, str | Path)


def by_label(models: Mapping[str, object] | Sequence[object]) -> dict[str, list[object]]:
    """Each label's seeds, from a mapping, or from a list of "LABEL=MODEL" or "MODEL"."""
    if isinstance(models, Mapping):
        return {str(label): list(each) if _is_several(each) else [each] for label, each in models.items()}
    if not (_is_several(models) and all(map(is_named, models))):
        raise PedbError('Give the models as a list of names, or by label, such as {"Ours": model}.')
    return {label: list(seeds) for label, seeds in names_by_label([str(each) for each in models]).items()}


def names_by_label(arguments: Sequence[str]) -> dict[str, list[str]]:
    """Each label's seeds, from "LABEL=MODEL" or "MODEL". A model without a label gets its short name."""
    pairs = [_labelled(argument) for argument in arguments]
    names = short_names(model for label, model in pairs if not label)
    seeds: dict[str, list[str]] = {}
    for label, model in pairs:
        seeds.setdefault(label or names[model], []).append(model)
    return seeds


def _is_several(models: object) -> TypeGuard[Sequence[object]]:
    """A model and its tokenizer are one."""
    return isinstance(models, list | tuple) and not any(hasattr(each, "get_vocab") for each in models)


def _labelled(argument: str) -> tuple[str, str]:
    """The label and the model. Either may have an equals sign of its own, as in lr=0.1."""
    splits = [("", argument)]
    splits += [(argument[:at], argument[at + 1 :]) for at, character in enumerate(argument) if character == "="]
    for label, model in splits:
        if model and Path(model).expanduser().is_dir():
            return label, model
    return splits[-1]


def find(study: Study, label: str, models: Sequence[object], asked: Sequence[Asked]) -> list[str]:
    """Find every model before any is scored. Return a sentence for each that is applied to a base model."""
    sources = [study.sources.model(str(model)) for model in models if is_named(model)]
    distinct = {source.fingerprint for source in sources} | {id(model) for model in models if not is_named(model)}
    if not models or len(distinct) < len(models):
        raise PedbError(f"{label} needs at least one model, and each only once: a repeat would pass for another seed.")
    if any(_reads(each) == "language model" for each in asked):
        for source in sources:
            if source.is_sentence_encoder:
                raise PedbError(f"{label} is a sentence encoder. Compare those on seat and stsb.")
            if source.revision is None and not (Path(source.location) / "tokenizer_config.json").exists():
                study.sources.tokenizer_signature(source.location)  # fails now, not after the others have been scored
    bases = dict.fromkeys(public_name(source.location) for source in sources if source.adapter)
    return [f"{label} is applied to {base}." for base in bases]


def _reads(asked: Asked) -> str:
    return asked.reads if isinstance(asked, Benchmark) else benchmark_class(asked.name).reads


def scores_of(study: Study, model: object, asked: Sequence[Asked]) -> list[Score]:
    """One for each benchmark. A loaded model's are not kept, since nothing would tell that it had changed."""
    if is_named(model):
        return _score(study, Run(str(model)), asked)

    from pedb_lib.models.in_memory import copy_for_scoring

    copy = copy_for_scoring(model)
    for each in asked:
        if (_reads(each) == "language model") != hasattr(copy, "kind"):
            raise PedbError(f"{each.name} is for {_reads(each)}s, and a loaded model of yours is not one.")
    with tempfile.TemporaryDirectory(prefix="pedb-") as store:
        scratch = Study(store, read_only=False)
        in_memory = {IN_MEMORY: copy}
        scratch.sources = replace(study.sources, in_memory=in_memory)
        scores = _score(scratch, Run(IN_MEMORY), asked)
    scratch.sources.tokenizer_signature(IN_MEMORY)  # the scores keep that, and must not keep the model
    in_memory.clear()
    return scores


def _score(study: Study, run: Run, asked: Sequence[Asked]) -> list[Score]:
    return study.score([run], on=_benchmarks(study, run, asked))


def _benchmarks(study: Study, run: Run, asked: Sequence[Asked]) -> list[Benchmark]:
    model = cache(partial(load, run, study.sources, None))
    benchmarks = []
    for each in asked:
        if isinstance(each, NamedBenchmark):
            each = benchmark_class(each.name).for_command(each.options, None, model)
        benchmarks.append(each)
    return benchmarks
