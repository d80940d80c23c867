"""A sentence encoder, which turns each text into one vector."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from torch import Tensor

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.models import hardware, limits
from pedb_lib.models.loading import USE_HUB_KERNELS, loading
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.source import ModelSource
from pedb_lib.models.task_model import TaskModel
from pedb_lib.support.files import is_offline
from pedb_lib.support.hub import is_absent

if TYPE_CHECKING:
    from sentence_transformers import CrossEncoder, SentenceTransformer

BATCH = 32  # sentences, as in sentence-transformers


class Encoder(TaskModel):
    """A `SentenceTransformer`, with what the benchmarks and the training methods ask of it."""

    network: SentenceTransformer

    def __init__(self, network: SentenceTransformer) -> None:
        super().__init__(network, network[0].auto_model, network.tokenizer)

    def encode_truncated(self, text: str) -> list[int]:
        """Return what `encode` does. An encoder is trained on whole sentences."""
        return self.encode(text)

    def _tokens_besides(self, queries: Sequence[str]) -> int:
        """A query is embedded apart, so only the special tokens and the prompt are read with a text."""
        return len(self.encode(self.network.prompts.get("document") or ""))

    def unknown_words(self, sentences: Iterable[str]) -> list[str]:
        """Return the words of these sentences that the tokenizer spells with its unknown token, each once."""
        words = dict.fromkeys(word.strip(".,") for sentence in sentences for word in sentence.split())
        unknown = self.tokenizer.unk_token_id
        return [word for word in words if unknown in self.tokenizer.encode(word, add_special_tokens=False)]

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        """Return unit vectors (sentences × width), in float64. A sentence that is too long is an error."""
        rows = [self.encode(sentence) for sentence in sentences]
        longest = max(map(len, rows))
        if longest > self.max_length:
            raise PedbError(f"A text of {longest} tokens exceeds this encoder's {self.max_length}.")
        limits.check_token(self.transformer, self.tokenizer, max(max(row, default=0) for row in rows))
        batch_size = BATCH if self.can_pad else 1
        vectors = self.network.encode(list(sentences), batch_size=batch_size, show_progress_bar=False)
        vectors = vectors.astype(np.float64)
        if not np.isfinite(vectors).all():
            raise PedbError("The encoder's output is not a number; its weights are damaged or diverged.")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed_pairs(self, pairs: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """Return the embeddings of the pairs' first texts and of their second (each pairs × width), with gradients."""
        embeddings = self._vectors([text for pair in pairs for text in pair], prompt_names=())
        return embeddings[0::2], embeddings[1::2]

    def outputs(self, texts: Sequence[str], query: str | None = None) -> Tensor:
        """Return the embeddings (texts × width) of texts that are to be ranked, as `encode_document` gives them.

        The query changes nothing. It is accepted so that this method can be called as a `Classifier`'s is.
        """
        return self._vectors(texts, prompt_names=("document", "passage", "corpus"))

    def query_outputs(self, queries: Sequence[str]) -> Tensor:
        """Return the embeddings (queries × width) of queries, as `encode_query` gives them."""
        return self._vectors(queries, prompt_names=("query",))

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> Tensor:
        """Return the similarity of each text to each query (texts × queries), by the encoder's own measure."""
        return self.network.similarity(self.outputs(texts), self.query_outputs(queries))

    def _vectors(self, texts: Sequence[str], prompt_names: Sequence[str]) -> Tensor:
        vectors = self.in_chunks(lambda chunk: self.run_steps(chunk, prompt_names)["sentence_embedding"], texts)
        return vectors[:, : self.network.truncate_dim]


def load_encoder(source: ModelSource) -> Encoder:
    """Load a sentence encoder, frozen and on the best device.

    A model that names no pooling of its own gets the default of sentence-transformers: the mean over its tokens, or for
    a causal model, its last token.
    """
    if source.is_cross_encoder:
        raise PedbError(f"{source.location} is a cross-encoder, which gives a text no vector.")
    # Without its list of steps, a sentence encoder would pass for a model that has none.
    is_unlisted = source.revision and not source.json("modules.json")
    if is_unlisted and not is_absent(source.location, "modules.json", str(source.revision), cache_only=is_offline()):
        raise UnavailableError(f"How {source.location} pools is not known: its modules.json could not be fetched.")
    return Encoder(load_steps(source, "SentenceTransformer"))


def load_steps(
    source: ModelSource, class_name: Literal["SentenceTransformer", "CrossEncoder"]
) -> SentenceTransformer | CrossEncoder:
    """Load a model by this class of sentence-transformers, in float32, frozen and on the best device."""
    import sentence_transformers

    model_options = {"dtype": "float32", "use_kernels": USE_HUB_KERNELS}
    with loading(source) as (location, options):
        network = getattr(sentence_transformers, class_name)(
            location, device="cpu", prompts=dict(source.prompts), model_kwargs=model_options, **options
        )
        if not hasattr(network[0], "auto_model"):
            raise PedbError(f"{source.location} has no transformer, and pedb scores only encoders that have one.")
        if source.adapter:
            merge_folder(network[0].auto_model, source.adapter)
    tokenizer = network.tokenizer
    if tokenizer.pad_token is None:  # the library pads even a single text
        if tokenizer.eos_token is None:
            raise PedbError(f"{source.location} has no token to pad a batch with.")
        tokenizer.pad_token = tokenizer.eos_token
    return network.to(hardware.best_device()).eval().requires_grad_(False)
