"""A sequence classifier of transformers, and a cross-encoder of sentence-transformers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import transformers
from torch import Tensor, nn

from pedb_lib.errors import PedbError
from pedb_lib.models import hardware, limits
from pedb_lib.models.classes import HEAD, class_names, relevant_class
from pedb_lib.models.encoder import Encoder, load_encoder, load_steps
from pedb_lib.models.loading import USE_HUB_KERNELS, load_tokenizer, loading, with_adapter
from pedb_lib.models.source import ModelSource
from pedb_lib.models.task_model import TaskModel

if TYPE_CHECKING:
    import sentence_transformers


class Classifier(TaskModel):
    """A transformers model with a classification head. With queries, it ranks."""

    def __init__(
        self,
        network: nn.Module,
        transformer: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerBase,
        classes: tuple[str, ...],
    ) -> None:
        super().__init__(network, transformer, tokenizer)
        self.classes = classes

    def outputs(self, texts: Sequence[str], query: str | None = None) -> Tensor:
        """Return the logits (texts × classes) of each text, read alone or after the query."""

        def logits(chunk: list[str]) -> Tensor:
            segments = ([query] * len(chunk), chunk) if query else (chunk,)
            batch = self.tokenizer(*segments, padding=self.can_pad, truncation=True, return_tensors="pt")
            limits.check_token(self.transformer, self.tokenizer, int(batch["input_ids"].max()))
            return self.network(**batch.to(self.transformer.device)).logits

        return self.in_chunks(logits, texts)

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> Tensor:
        """Return each text's relevance (texts × queries), or without queries, probabilities (texts × classes).

        Without queries, a model with a single logit z counts as having two classes, with the logits (0, z).
        """
        if queries:
            return torch.stack([self._relevance(self.outputs(texts, query)) for query in queries], dim=1)
        logits = self.outputs(texts)
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        return logits.softmax(-1)

    def _relevance(self, logits: Tensor) -> Tensor:
        """A single logit itself, or of two, the relevant class's less the other's."""
        relevant = relevant_class(self.classes)
        if len(self.classes) == 1:
            return logits[:, relevant]
        return logits[:, relevant] - logits[:, 1 - relevant]


class CrossEncoder(Classifier):
    """A `CrossEncoder` of sentence-transformers, with the prompt and the activation that it was saved with."""

    network: sentence_transformers.CrossEncoder

    def outputs(self, texts: Sequence[str], query: str | None = None) -> Tensor:
        """Return the scores (texts × classes) of each text after the query, before their activation."""
        if not query:
            raise PedbError("A cross-encoder scores a text for a query, so it needs queries.")
        return self.in_chunks(lambda chunk: self.run_steps([(query, text) for text in chunk])["scores"], texts)

    def _relevance(self, logits: Tensor) -> Tensor:
        return super()._relevance(self.network.activation_fn(logits))


def load_task_model(source: ModelSource) -> Encoder | Classifier:
    """Load a cross-encoder, a classifier or else a sentence encoder, frozen and on the best device."""
    if not source.is_classifier:
        return load_encoder(source)
    if source.is_cross_encoder:
        network = load_steps(source, "CrossEncoder")
        return CrossEncoder(network, network[0].auto_model, network.tokenizer, class_names(source))
    return _load_classifier(source)


def new_classifier(source: ModelSource, classes: Sequence[str]) -> Classifier:
    """Put a random head for these classes on a language model. Every weight can be trained."""
    if source.is_classifier or source.is_sentence_encoder or source.adapter:
        raise PedbError(f"A classifier is made from a plain language model, and {source.location} is not one.")
    with loading(source) as (location, options):
        tokenizer = load_tokenizer(source, location, options)
        network = transformers.AutoModelForSequenceClassification.from_pretrained(
            location, **_head_options(classes), **options
        )
    return Classifier(network.to(hardware.best_device()), network, tokenizer, tuple(classes))


def _head_options(classes: Sequence[str]) -> dict[str, object]:
    return {
        "dtype": "float32",
        "use_kernels": USE_HUB_KERNELS,
        "id2label": dict(enumerate(classes)),
        "label2id": {name: number for number, name in enumerate(classes)},
    }


def _load_classifier(source: ModelSource) -> Classifier:
    classes = class_names(source)
    with loading(source) as (location, options):
        tokenizer = load_tokenizer(source, location, options)
        network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            location,
            ignore_mismatched_sizes=source.has_adapters_head,
            output_loading_info=True,
            **_head_options(classes),
            **options,
        )
        missing = [name for name in report["missing_keys"] if not (source.has_adapters_head and HEAD.search(name))]
        if missing:
            raise PedbError(f"{source.location} has no trained head, so its scores would be noise.")
        network = with_adapter(network, tokenizer, source)
    network.to(hardware.best_device()).eval().requires_grad_(False)
    return Classifier(network, network, tokenizer, classes)
