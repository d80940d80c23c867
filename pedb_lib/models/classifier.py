"""A sequence classifier, or a cross-encoder. These and sentence encoders are the task models: they read whole texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from pedb_lib.errors import PedbError
from pedb_lib.models.encoder import Encoder, in_chunks, load_encoder
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.source import ModelSource

USUAL_POSITIONS = 512


class Classifier:
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network = self.transformer = network
        self.tokenizer, self.tokens_read = tokenizer, 0
        positions = getattr(network.config, "max_position_embeddings", USUAL_POSITIONS)
        self.max_length = min(tokenizer.model_max_length, positions)

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, verbose=False)

    def encode_truncated(self, text: str) -> list[int]:
        return self.encode(text)[: self.max_length]

    def outputs(self, texts: Sequence[str], query: str | None = None) -> torch.Tensor:
        """The logits of each text, alone or after the query."""

        def logits(chunk: list[str]) -> torch.Tensor:
            sides = ([query] * len(chunk), chunk) if query else (chunk,)
            batch = self.tokenizer(
                *sides, padding=True, truncation=True, max_length=self.max_length, return_tensors="pt"
            )
            return self.network(**batch.to(self.network.device)).logits

        return in_chunks(logits, texts)

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> torch.Tensor:
        """Texts × queries, as logits of relevance; or without queries, texts × classes, as probabilities."""
        if queries:
            each = [self.outputs(texts, query) for query in queries]
            return torch.stack([logits[:, -1] - logits[:, :-1].sum(1) for logits in each], dim=1)
        logits = self.outputs(texts)
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        return logits.softmax(-1)


def load_task_model(source: ModelSource) -> Encoder | Classifier:
    if not source.is_classifier:
        return load_encoder(source)
    with loading(source) as (location, options):
        tokenizer = transformers.AutoTokenizer.from_pretrained(location, **options)
        network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            location, dtype="float32", output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise PedbError(f"{source.location} has no trained head, so its scores would be noise.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if network.config.pad_token_id is None:  # by which a causal model finds each text's last token
        network.config.pad_token_id = tokenizer.pad_token_id
    network = merge_folder(network, source.adapter) if source.adapter else network
    return Classifier(network.to(best_device()).eval().requires_grad_(False), tokenizer)
