"""Stored tables that are not scores: parameter counts, what a corpus yields, and what each training took."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.cda import Augmenter, word_list
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.stereoset_files import read_examples
from pedb_lib.stats.comparison import arm_of, label_arms
from pedb_lib.stats.targets import against_targets
from pedb_lib.study.identities import swaps_identity
from pedb_lib.study.loading import context_of
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.support.files import project_folder, published_report
from pedb_lib.support.names import short_names

__all__ = [
    "against_targets",
    "corpus_yield",
    "count_parameters",
    "loss_curves",
    "method_costs",
    "touched_items",
    "training_effort",
]


def count_parameters(study: Study, runs: Iterable[Run]) -> pd.DataFrame:
    """Counted on the model as it is set up for training. Nothing is trained."""
    runs = list(runs)
    names = short_names(run.model for run in runs)

    def count(run: Run) -> dict[str, Any]:
        def compute() -> pd.DataFrame:
            model = run.method_plugin.attach(context_of(run, study.sources))
            trainable = sum(value.numel() for value in model.trainable().values())
            everything = sum(value.numel() for value in model.network.parameters())
            pretrained = (everything - trainable) or everything
            return pd.DataFrame([{"trainable": trainable, "pretrained": pretrained, "longest text": model.max_length}])

        identity = {"parameters": study.sources.fingerprint("model", run.model), "tuning": [run.method, run.size]}
        counts = study.table(
            identity | (run.method_plugin.key() | run.own_settings() if run.method_plugin.file else {}), compute
        )
        return {"model": names[run.model], "method": run.label, **({} if counts is None else counts.iloc[0])}

    return pd.DataFrame(map(count, runs), columns=["model", "method", "trainable", "pretrained", "longest text"])


def corpus_yield(study: Study, name: str, bias: str, *, unit: str = "sentence", mode: str = "english") -> pd.DataFrame:
    """How often each attribute word occurs. `attrs` counts texts, families, held-out families and counterfactuals.

    The paper mode runs without a tokenizer here, which is how it treats text for GPT-2. Empty if not run.
    """

    def compute() -> pd.DataFrame:
        path, augment = study.sources.data(name), Augmenter(word_list(bias), mode=mode)
        read = corpus.sentences if unit == "sentence" else corpus.lines
        counts = Counter({"texts": sum(1 for _ in read(path)), "families": 0, "held out": 0, "counterfactuals": 0})
        hits: Counter[tuple[int, str]] = Counter()
        for held_out, family in augment.split(lambda: read(path)):
            counts.update({"families": 1, "held out": int(held_out), "counterfactuals": len(family.counterfactuals)})
            hits.update((match.group + 1, match.row[match.group]) for match in augment.matcher.find(family.original))
        table = pd.DataFrame([(*key, n) for key, n in hits.most_common()], columns=["group", "word", "hits"])
        table.attrs = dict(counts)
        return table

    identity = {
        "yield": study.sources.fingerprint("data", name),
        "unit": unit,
        "cda": mode,
        **swaps_identity(study.sources, bias, None),
    }
    table = study.table(identity, compute)
    return pd.DataFrame(columns=["group", "word", "hits"]) if table is None else table


def touched_items(study: Study, bias: str, words: str | None = None) -> pd.DataFrame:
    """How many items of CrowS-Pairs and of StereoSet have a word of the list, which is by default the paper's."""

    def compute() -> pd.DataFrame:
        pairs, examples = read_pairs(study.sources.data("crows")), read_examples(study.sources.data("stereoset"), bias)
        texts: dict[str, list[tuple[str, ...]]] = {
            "CrowS-Pairs": [(pair.more, pair.less) for pair in pairs if pair.bias == bias],
            "StereoSet": [example.candidates[:2] for example in examples],
        }
        find = Augmenter(study.sources.words(bias, words)).matcher.find
        rows = [(name, len(items), sum(any(map(find, item)) for item in items)) for name, items in texts.items()]
        return pd.DataFrame(rows, columns=columns)

    columns, data = ["benchmark", "items", "touched"], ("crows", "stereoset")
    identity = {"touched": [study.sources.fingerprint("data", name) for name in data], "bias": bias}
    table = study.table(identity | swaps_identity(study.sources, bias, words), compute)
    return pd.DataFrame(columns=columns) if table is None else table


def loss_curves(study: Study, runs: Iterable[Run]) -> pd.DataFrame:
    """The training loss at each step of every finished run."""
    runs = list(runs)
    names = short_names(run.model for run in runs)
    curves = [
        curve.assign(model=names[run.model], method=run.label, seed=run.seed, rate=run.rate)
        for run in runs
        if run.has_weights and (curve := study.training(run)) is not None and len(curve)
    ]
    columns = ["model", "method", "seed", "rate", "step", "loss"]
    return pd.concat(curves, ignore_index=True)[columns] if curves else pd.DataFrame(columns=columns)


def method_costs(folder: str | Path) -> pd.DataFrame:
    """Each tuning method's speed and memory, from the folder that `make bench` wrote. Empty if it has not run."""
    file = (published_report() / "bench" if folder == "reports/bench" else project_folder() / folder) / "methods.json"
    figures = json.loads(file.read_text(encoding="utf-8")) if file.is_file() else []
    rows = [dict(zip(("model", "method"), each["of"], strict=True)) | each for each in figures]
    return pd.DataFrame(rows, columns=["model", "method", "parameters", "tokens a second", "peak MB"])


def training_effort(study: Study, runs: Iterable[Run]) -> pd.DataFrame:
    """What the finished trainings took, averaged over seeds."""
    runs = list(runs)
    measures = ["parameters", "steps", "tokens", "epochs", "truncated", "seconds"]
    labels, names = label_arms(map(arm_of, runs)), short_names(run.model for run in runs)
    rows = [
        {"model": names[run.model], "method": labels[arm_of(run)], "learning rate": run.rate, "steps": len(curve)}
        | curve.attrs
        for run in runs
        if run.has_weights and (curve := study.training(run)) is not None and len(curve)
    ]
    effort = pd.DataFrame(rows, columns=["model", "method", "learning rate", *measures]).fillna({"truncated": 0})
    effort = effort.groupby(["model", "method", "learning rate"], sort=False, as_index=False).mean()
    return effort.round({"epochs": 2}).round(dict.fromkeys(set(measures) - {"epochs"}, 0))
