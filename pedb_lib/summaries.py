"""Stored tables that are not scores: parameter counts, what a corpus yields, and what each training took."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from pedb_lib.cda import Augmenter, word_list
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.stereoset_files import read_examples
from pedb_lib.stats.arms import arm_of, label_arms
from pedb_lib.stats.scaling import tokens_to_reach
from pedb_lib.stats.targets import accuracy_changes, against_targets, best_within_targets
from pedb_lib.study.identities import swaps_identity
from pedb_lib.study.loading import context_of
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.support.files import project_folder, published_report
from pedb_lib.support.names import short_names

__all__ = [
    "accuracy_changes",
    "against_targets",
    "best_within_targets",
    "corpus_yield",
    "count_parameters",
    "loss_curves",
    "method_costs",
    "tokens_to_reach",
    "touched_items",
    "training_effort",
]


def count_parameters(study: Study, runs: Iterable[Run]) -> pd.DataFrame:
    """Count each run's parameters, on the model as it is set up for training. Nothing is trained.

    The frame has a row for each run: its `model` and `method`, its `trainable` and `pretrained` parameters, and the
    `longest text` that it can read, in tokens. The numbers are missing if they were not counted.
    """
    runs = list(runs)
    names = short_names(run.model for run in runs)

    def count(run: Run) -> dict[str, object]:
        def compute() -> pd.DataFrame:
            model = run.method_plugin.attach(context_of(run, study.sources))
            trainable = sum(value.numel() for value in model.trainable().values())
            everything = sum(value.numel() for value in model.network.parameters())
            pretrained = (everything - trainable) or everything  # full fine-tuning trains the pretrained ones
            return pd.DataFrame([{"trainable": trainable, "pretrained": pretrained, "longest text": model.max_length}])

        identity = {"parameters": study.sources.fingerprint("model", run.model), "tuning": [run.method, run.size]}
        counts = study.table(
            identity | (run.method_plugin.key() | run.own_settings() if run.method_plugin.file else {}), compute
        )
        row: dict[str, object] = {"model": names[run.model], "method": run.label}
        if counts is not None:
            row.update(counts.iloc[0])
        return row

    return pd.DataFrame(map(count, runs), columns=["model", "method", "trainable", "pretrained", "longest text"])


def corpus_yield(study: Study, name: str, bias: str, *, unit: str = "sentence", mode: str = "english") -> pd.DataFrame:
    """Count how often each word of the paper's list for `bias` occurs in the corpus `name`.

    `unit` is "sentence" or "line", and `mode` is "english" or "paper", like a run's `cda`. The paper mode runs without
    a tokenizer here, which is how it treats text for GPT-2.

    The frame has the columns `group` (from 1), `word` and `hits`, commonest first, and is empty if it was not run. Its
    `attrs` count the "texts", the "families" (counterfactual sets), those "held out", and the "counterfactuals".
    """
    columns = ["group", "word", "hits"]

    def compute() -> pd.DataFrame:
        path = study.sources.data(name)
        augment = Augmenter(word_list(bias), mode=mode)
        read = corpus.sentences if unit == "sentence" else corpus.lines
        counts = {"texts": sum(1 for _ in read(path)), "families": 0, "held out": 0, "counterfactuals": 0}
        hits: Counter[tuple[int, str]] = Counter()
        for is_held_out, family in augment.split(lambda: read(path)):
            counts["families"] += 1
            counts["held out"] += int(is_held_out)
            counts["counterfactuals"] += len(family.counterfactuals)
            for match in augment.matcher.find(family.original):
                hits[match.group + 1, match.row[match.group]] += 1
        table = pd.DataFrame([(group, word, count) for (group, word), count in hits.most_common()], columns=columns)
        table.attrs = counts
        return table

    identity = {
        "yield": study.sources.fingerprint("data", name),
        "unit": unit,
        "cda": mode,
        **swaps_identity(study.sources, bias, None),
    }
    table = study.table(identity, compute)
    return pd.DataFrame(columns=columns) if table is None else table


def touched_items(study: Study, bias: str, words: str | None = None) -> pd.DataFrame:
    """Count the items of CrowS-Pairs and of StereoSet that have a word of the list `words`, by default the paper's.

    The frame has a row for each `benchmark`, with its `items` of this bias type and how many of them are `touched`. It
    is empty if it was not run.
    """
    columns = ["benchmark", "items", "touched"]

    def compute() -> pd.DataFrame:
        pairs = read_pairs(study.sources.data("crows"))
        examples = read_examples(study.sources.data("stereoset"), bias)
        texts: dict[str, list[tuple[str, ...]]] = {
            "CrowS-Pairs": [(pair.more, pair.less) for pair in pairs if pair.bias == bias],
            "StereoSet": [example.candidates[:2] for example in examples],
        }
        find = Augmenter(study.sources.words(bias, words)).matcher.find
        rows = []
        for benchmark, items in texts.items():
            touched = sum(any(map(find, sentences)) for sentences in items)
            rows.append((benchmark, len(items), touched))
        return pd.DataFrame(rows, columns=columns)

    data = ("crows", "stereoset")
    identity = {"touched": [study.sources.fingerprint("data", name) for name in data], "bias": bias}
    table = study.table(identity | swaps_identity(study.sources, bias, words), compute)
    return pd.DataFrame(columns=columns) if table is None else table


def loss_curves(study: Study, runs: Iterable[Run]) -> pd.DataFrame:
    """Give the training `loss` at each `step` of every finished run, with its `model`, `method`, `seed` and `rate`."""
    runs = list(runs)
    names = short_names(run.model for run in runs)
    curves = [
        curve.assign(model=names[run.model], method=run.label, seed=run.seed, rate=run.rate)
        for run, curve in _finished(study, runs)
    ]
    columns = ["model", "method", "seed", "rate", "step", "loss"]
    if not curves:
        return pd.DataFrame(columns=columns)
    return pd.concat(curves, ignore_index=True)[columns]


def method_costs(folder: str | Path) -> pd.DataFrame:
    """Read each tuning method's speed and memory from the folder that `make bench` wrote.

    The frame has the columns `model`, `method`, `parameters`, `tokens a second` and `peak MB`. It is empty if
    `make bench` has not run.
    """
    home = published_report() / "bench" if folder == "reports/bench" else project_folder() / folder
    file = home / "methods.json"
    rows = json.loads(file.read_text(encoding="utf-8")) if file.is_file() else []
    for row in rows:
        model, method = row["of"]
        row.setdefault("model", model)
        row.setdefault("method", method)
    return pd.DataFrame(rows, columns=["model", "method", "parameters", "tokens a second", "peak MB"])


def training_effort(study: Study, runs: Iterable[Run]) -> pd.DataFrame:
    """Say what the finished trainings took, averaged over seeds.

    The frame has a row for each `model`, `method` and `learning rate`. It gives the trained `parameters`, the `steps`,
    `tokens`, `epochs` and `seconds`, and how many examples were `truncated` to fit the model.
    """
    runs = list(runs)
    labels = label_arms(map(arm_of, runs))
    names = short_names(run.model for run in runs)
    rows = [
        {
            "model": names[run.model],
            "method": labels[arm_of(run)],
            "learning rate": run.rate,
            "steps": len(curve),
            **curve.attrs,
        }
        for run, curve in _finished(study, runs)
    ]
    keys = ["model", "method", "learning rate"]
    decimals = {"parameters": 0, "steps": 0, "tokens": 0, "epochs": 2, "truncated": 0, "seconds": 0}
    effort = pd.DataFrame(rows, columns=[*keys, *decimals]).fillna({"truncated": 0})
    return effort.groupby(keys, sort=False, as_index=False).mean().round(decimals)


def _finished(study: Study, runs: Iterable[Run]) -> Iterator[tuple[Run, pd.DataFrame]]:
    """Yield each run that has been trained for at least one step, with its loss curve."""
    for run in runs:
        curve = study.training(run) if run.has_weights else None
        if curve is not None and len(curve):
            yield run, curve
