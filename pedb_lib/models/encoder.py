"""A sentence encoder, which turns each text into one vector."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.source import ModelSource

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from transformers import PreTrainedModel

CHUNK = 12  # the texts that go through a model together


class Encoder:
    """A `SentenceTransformer`, with what the benchmarks and the training methods ask of it."""

    def __init__(self, network: SentenceTransformer) -> None:
        self.network = network
        self.max_length: int = network.max_seq_length

    @property
    def transformer(self) -> PreTrainedModel:
        """The transformers model inside the encoder, which comes before the pooling."""
        return self.network[0].auto_model

    def save(self, folder: Path) -> None:
        """Write the encoder to the folder, in the format of sentence-transformers."""
        self.network.save(str(folder), create_model_card=False)

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, with the special tokens."""
        return self.network.tokenizer.encode(text, verbose=False)

    encode_truncated = encode  # an encoder's text is never cut

    def unknown_words(self, sentences: Iterable[str]) -> list[str]:
        """Return the words of these sentences that the tokenizer spells with its unknown token, each once."""
        words = dict.fromkeys(word.strip(".,") for sentence in sentences for word in sentence.split())
        tokenizer = self.network.tokenizer
        unknown = tokenizer.unk_token_id
        return [word for word in words if unknown in tokenizer.encode(word, add_special_tokens=False)]

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        """Return unit vectors (sentences × width), in float64. A sentence that is too long is an error."""
        lengths = [len(self.encode(sentence)) for sentence in sentences]
        if max(lengths) > self.max_length:
            raise PedbError(f"A text of {max(lengths)} tokens exceeds this encoder's {self.max_length}.")
        vectors = self.network.encode(list(sentences), show_progress_bar=False).astype(np.float64)
        if not np.isfinite(vectors).all():
            raise PedbError("The encoder's output is not a number; its weights are damaged or diverged.")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed_pairs(self, pairs: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """Return the embeddings of the pairs' first texts and of their second (each pairs × width), with gradients."""
        embeddings = self._vectors([text for pair in pairs for text in pair], prompt_names=())
        return embeddings[0::2], embeddings[1::2]

    def outputs(self, texts: Sequence[str], query: str | None = None) -> Tensor:
        """Return the embeddings (texts × width) of texts that are to be ranked.

        The query changes nothing. It is accepted so that this method can be called as a `Classifier`'s is.
        """
        return self._vectors(texts, prompt_names=("document", "passage", "corpus"))

    def query_outputs(self, queries: Sequence[str]) -> Tensor:
        """Return the embeddings (queries × width) of queries."""
        return self._vectors(queries, prompt_names=("query",))

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> Tensor:
        """Return the similarity of each text to each query (texts × queries), by the encoder's own measure."""
        return self.network.similarity(self.outputs(texts), self.query_outputs(queries))

    def _vectors(self, texts: Sequence[str], prompt_names: Sequence[str]) -> Tensor:
        """Embed the texts under the first of these prompts that the encoder has, or else under its default one."""
        from sentence_transformers.util import batch_to_device

        network = self.network
        prompts = (network.prompts.get(name) for name in (*prompt_names, network.default_prompt_name))
        prompt = next(filter(None, prompts), None)

        def embed(chunk: list[str]) -> Tensor:
            batch = batch_to_device(network.preprocess(chunk, prompt=prompt), network.device)
            return network(batch)["sentence_embedding"]

        return in_chunks(embed, texts)


def in_chunks(compute: Callable[[list[str]], Tensor], texts: Sequence[str]) -> Tensor:
    """Apply `compute` to a few texts at a time, and return its results in the order of the texts.

    Texts of like length go through together, which saves most of the padding.
    """
    order = np.argsort([len(text) for text in texts], kind="stable")
    shortest_first = [texts[number] for number in order]
    results = [compute(shortest_first[first : first + CHUNK]) for first in range(0, len(texts), CHUNK)]
    return torch.cat(results)[np.argsort(order)]


def load_encoder(source: ModelSource) -> Encoder:
    """Load a sentence encoder, frozen and on the best device.

    A model that names no pooling of its own is mean-pooled, special tokens included.
    """
    from sentence_transformers import SentenceTransformer

    with loading(source) as (location, options):
        _check_pooling_is_known(source)
        network = SentenceTransformer(location, device=best_device(), **options)
    if not hasattr(network[0], "auto_model"):
        raise PedbError(f"{source.location} has no transformer, and pedb scores only encoders that have one.")
    if source.adapter:
        merge_folder(network[0].auto_model, source.adapter)
    tokenizer = network.tokenizer
    if tokenizer.pad_token is None:
        if tokenizer.eos_token is None:
            raise PedbError(f"{source.location} has no token to pad a batch with.")
        tokenizer.pad_token = tokenizer.eos_token
    return Encoder(network.eval().requires_grad_(False))


def _check_pooling_is_known(source: ModelSource) -> None:
    """Refuse a hub model whose list of steps, modules.json, may be absent only because it was never downloaded."""
    if source.revision and not source.is_sentence_encoder:
        from huggingface_hub import try_to_load_from_cache

        if try_to_load_from_cache(source.location, "modules.json", revision=source.revision) is None:
            raise UnavailableError(f"How {source.location} pools is not known: its modules.json could not be fetched.")
