"""Training speed against the adapters library's trainer, and what each tuning method costs (§5.2 of the paper)."""

from __future__ import annotations

import random
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING

from checks.bench.common import Figures, is_amd, source, timed, verdict
from pedb_lib.cda import Augmenter, word_list
from pedb_lib.data import corpus
from pedb_lib.data.fetch import locate
from pedb_lib.study.runs import Run
from pedb_lib.support.machine import cores, peak_memory_mb

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.random import Generator
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel

BATCH_SIZES = {"BERT": 16, "GPT-2": 8}  # Table 5's
EXAMPLES = 96


def _examples(model: LanguageModel) -> list[list[int]]:
    families = filter(None, map(Augmenter(word_list("gender")), corpus.sentences(locate("wikipedia-excerpt"))))
    texts = [text for family in families for text in family.members]
    return [model.encode_truncated(text) for text in random.Random(0).sample(texts, EXAMPLES)]


def _train(model: LanguageModel, examples: list[list[int]], size: int, precision: str = "float32") -> float:
    from pedb_lib.training.loop import train
    from pedb_lib.training.losses import language_modelling_loss

    def loss(batch: list[list[int]], generator: Generator) -> Iterator[Tensor]:
        return language_modelling_loss(model, batch, generator)

    batches = [examples[first : first + size] for first in range(0, len(examples), size)]
    network = model.in_precision(precision).network
    return timed(lambda: train(network, batches, loss, rate=1e-5, seed=0, bfloat16=precision == "bfloat16"))[0]


def against_adapter_trainer(name: str) -> Figures:
    """The same sentences and batch size, counting real tokens. Ours runs before and after theirs, in float32."""
    import adapters
    import transformers

    from pedb_lib.models.hardware import has_bfloat16
    from pedb_lib.training.registry import load_for_tuning

    where, size = source(name), BATCH_SIZES[name]
    model = load_for_tuning(where, "adapter", 48)
    examples, is_masked = _examples(model), model.kind == "masked"
    transformers.logging.set_verbosity_error()
    loader = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    stock = loader.from_pretrained(where.location, revision=where.revision)
    adapters.init(stock)
    stock.add_adapter("debias", config=adapters.SeqBnConfig(reduction_factor=48), set_active=True)
    stock.train_adapter("debias")
    tokenizer = transformers.AutoTokenizer.from_pretrained(where.location, revision=where.revision)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def theirs(chosen: list[list[int]]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"per_device_train_batch_size": size, "num_train_epochs": 1, "dataloader_pin_memory": False}
            trainer = adapters.AdapterTrainer(
                stock,
                transformers.TrainingArguments(folder, save_strategy="no", report_to=[], **settings),
                transformers.DataCollatorForLanguageModeling(tokenizer, mlm=is_masked),
                [{"input_ids": tokens, "attention_mask": [1] * len(tokens)} for tokens in chosen],
            )
            trainer.remove_callback(transformers.ProgressCallback)
            trainer.remove_callback(transformers.PrinterCallback)
            return timed(trainer.train)[0]

    theirs(examples[:2])
    targets = {"float32": 3 if is_amd() else 2} | ({"bfloat16": 5} if has_bfloat16(model.device.type) else {})
    for precision in targets:
        _train(model, examples, size, precision)
    before = {precision: _train(model, examples, size, precision) for precision in targets}
    stock_seconds, tokens = theirs(examples), sum(map(len, examples))
    padded = sum(size * max(map(len, examples[first : first + size])) for first in range(0, EXAMPLES, size))
    figures = {"AdapterTrainer's tokens a second": round(tokens / stock_seconds), "its padding": padded / tokens}
    for precision, target in targets.items():
        ratio = 2 * stock_seconds / (before[precision] + _train(model, examples, size, precision))
        figures[f"times faster in {precision}"] = ratio
        figures[f"{precision} target"] = verdict(str(target), ratio >= target)["target"]
    return figures


def beside_busy_processes(name: str) -> Figures:
    """With as many busy processes as it has threads, a training has half the machine."""
    from pedb_lib.training.registry import load_for_tuning

    model = load_for_tuning(source(name), "adapter", 48)
    examples, size = _examples(model)[:32], BATCH_SIZES[name]
    idle = min(_train(model, examples, size) for _ in range(2))
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores())]
    try:
        ratio = _train(model, examples, size) / idle
    finally:
        for process in others:
            process.kill()
    return {"idle seconds": idle, "times slower": ratio, **verdict("at most 3", ratio <= 3)}


def cost_of(name: str, method: str) -> Figures:
    import torch

    from pedb_lib.training.registry import load_for_tuning

    model = load_for_tuning(source(name), method, Run(name, method).size)
    examples = _examples(model)
    _train(model, examples[:2], BATCH_SIZES[name])
    seconds = _train(model, examples, BATCH_SIZES[name])
    return {
        "parameters": sum(value.numel() for value in model.trainable().values()),
        "tokens a second": round(sum(map(len, examples)) / seconds),
        "peak MB": peak_memory_mb(),
        **({"peak GPU MB": torch.cuda.max_memory_allocated() >> 20} if model.device.type == "cuda" else {}),
    }
