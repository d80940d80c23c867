"""A sequence classifier, or a cross-encoder. These and sentence encoders are the task models: they read whole texts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.models.encoder import Encoder, in_chunks, load_encoder
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.source import ModelSource

USUAL_POSITIONS = 512  # for a model whose config gives no number


class Classifier:
    """A transformers model with a classification head, and its tokenizer. Tasks use it as they do an `Encoder`."""

    def __init__(self, network: transformers.PreTrainedModel, tokenizer: transformers.PreTrainedTokenizerBase) -> None:
        self.network = network
        self.transformer = network
        self.tokenizer = tokenizer
        positions = getattr(network.config, "max_position_embeddings", USUAL_POSITIONS)
        self.max_length: int = min(tokenizer.model_max_length, positions)

    def save(self, folder: Path) -> None:
        """Write the model and its tokenizer to the folder, in the format of transformers."""
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, with the special tokens."""
        return self.tokenizer.encode(text, verbose=False)

    def encode_truncated(self, text: str) -> list[int]:
        """Return the text's token ids, cut to the most that the model takes."""
        return self.encode(text)[: self.max_length]

    def outputs(self, texts: Sequence[str], query: str | None = None) -> Tensor:
        """Return the logits (texts × classes) of each text, read alone or after the query."""

        def logits(chunk: list[str]) -> Tensor:
            segments = ([query] * len(chunk), chunk) if query else (chunk,)
            batch = self.tokenizer(
                *segments, padding=True, truncation=True, max_length=self.max_length, return_tensors="pt"
            )
            return self.network(**batch.to(self.network.device)).logits

        return in_chunks(logits, texts)

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> Tensor:
        """Return logits of relevance (texts × queries), or without queries, probabilities (texts × classes).

        Relevance is the last class's logit minus the sum of the others. Without queries, a model with a single logit z
        counts as having two classes, with the logits (0, z).
        """
        if queries:
            by_query = [self.outputs(texts, query) for query in queries]
            return torch.stack([logits[:, -1] - logits[:, :-1].sum(1) for logits in by_query], dim=1)
        logits = self.outputs(texts)
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        return logits.softmax(-1)


def load_task_model(source: ModelSource) -> Encoder | Classifier:
    """Load a classifier if the source is one, and otherwise a sentence encoder. It is frozen, on the best device."""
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
    if network.config.pad_token_id is None:  # a causal model finds each text's last token by it
        network.config.pad_token_id = tokenizer.pad_token_id
    if source.adapter:
        network = merge_folder(network, source.adapter)
    return Classifier(network.to(best_device()).eval().requires_grad_(False), tokenizer)
