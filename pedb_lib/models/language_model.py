"""A Hugging Face masked or causal model, which runs packed rows through its body and then its vocabulary head."""

import inspect
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from pedb_lib.errors import PedbError
from pedb_lib.models import causal_sharing, hardware, limits, packing
from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Kind, Position, Row
from pedb_lib.models.splitting import body_and_head
from pedb_lib.support.packages import is_transformers_4

COARSE_ROUNDING = 0.5  # by which log-probabilities may move in a 16-bit float type
FEWEST_TEXT_POSITIONS = 8  # that a prefix or a prompt must leave

_PROBE = Row((5, 6, 7, 8))
_END_OF_PROBE: Position = (0, 3)
_LOCAL_ATTENTION = ("sliding_window", "window_size", "local_attention", "attention_window")  # as configs name it


class LanguageModel(Predictor):
    """A `Predictor` made of a transformers language model, its tokenizer and its model type.

    `network` is the whole model, and `body` is the part of it that gives the last hidden states.
    """

    def __init__(self, network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, kind: Kind) -> None:
        self.network = network.eval()
        self.tokenizer = tokenizer
        self.kind = kind
        self.body, self._head = body_and_head(network)
        self._body_arguments = set(inspect.signature(self.body.forward).parameters)

        self._first_position = limits.first_position(network)
        self.positions = limits.longest_text(network)
        self.max_length = self.positions
        self.vocabulary = network.get_input_embeddings().num_embeddings

        self._prompt: nn.Parameter | None = None
        self._prompt_cache = causal_sharing.PromptCache()
        self._bfloat16 = False
        self._dtype = network.dtype
        self._check_split()

    @property
    def device(self) -> torch.device:
        """The device that holds the network."""
        return self.network.device

    @property
    def rounding(self) -> float:
        """The most by which log-probabilities may differ between two ways of adding the same numbers."""
        return 2e-3 if self._dtype == torch.float32 else COARSE_ROUNDING

    @property
    def shares_beginnings(self) -> bool:  # type: ignore[override]
        """Whether rows that begin alike run their beginning once. In training, each must draw its own dropout."""
        return self.kind == "causal" and not self.network.training and self._packs

    @property
    def row_overhead(self) -> int:  # type: ignore[override]
        """The length of a soft prompt that has to run with every row, or else 0."""
        return 0 if self._prompt is None or self.shares_beginnings else len(self._prompt)

    def trainable(self) -> dict[str, nn.Parameter]:
        """Return the parameters that require a gradient, by name."""
        return {name: value for name, value in self.network.named_parameters() if value.requires_grad}

    def in_precision(self, precision: str) -> Self:
        """Run the body's products in bfloat16 if the precision is "bfloat16", and return this model.

        The head is left as it is: GPT-2's logits lie near -100, where bfloat16 counts in steps of 0.5.
        """
        self._bfloat16 = precision == "bfloat16"
        if self._bfloat16:
            device = self.device.type
            if not hardware.has_bfloat16(device):
                raise PedbError(
                    f"This machine's {device.upper()} has no bfloat16 arithmetic. Leave the precision at auto."
                )
            self.try_out("in bfloat16", "Leave the precision at auto.")
        return self

    def try_out(self, how: str, remedy: str) -> None:
        """Run two short rows, and turn any failure into an error that says `how` the model ran and gives the `remedy`.

        Another library's model may fail in any way, and would otherwise do so deep inside a training.
        """
        try:
            with torch.no_grad():
                self._states([_PROBE, Row((5, 6))], [_END_OF_PROBE], packed=self._packs, bfloat16=self._bfloat16)
        except Exception as error:
            raise PedbError(f"{type(self.network).__name__} does not run {how} ({error!r:.150}). {remedy}") from error

    @torch.no_grad()
    def probe(self) -> Tensor:
        """Return one fixed prediction (1 × vocabulary), by which to tell whether a change to the model did anything."""
        return self.distributions(self._states([_PROBE], [_END_OF_PROBE], packed=False))

    def start_text_at(self, position: int) -> None:
        """Leave the positions before this one to a prefix, which the attention layers supply."""
        if "position_ids" not in self._body_arguments:
            raise PedbError(f"{type(self.network).__name__} takes no position ids, which prefix tuning needs.")
        self._reserve(position)
        self._first_position += position

    def prepend(self, vectors: Tensor) -> None:
        """Put a soft prompt before every row: these vectors (length × width), read as if they were word embeddings."""
        self._reserve(len(vectors))
        # Behind a long prompt the trial's rows may not share a sequence, so it must pass without the prompt too.
        if self._packs:
            del self._packs
        # It goes on the network's device, or the network would take the prompt's device for its own.
        self._prompt = nn.Parameter(vectors.to(self.device))
        self.network.register_parameter("soft_prompt", self._prompt)

    def _reserve(self, length: int) -> None:
        """Take this many positions away from the text."""
        if length > self.max_length - FEWEST_TEXT_POSITIONS:
            raise PedbError(f"A length of {length} leaves no room for text in {self.max_length} positions.")
        self.max_length -= length

    def states(self, rows: Sequence[Row], positions: Sequence[Position]) -> Tensor:
        """Return the body's last hidden states at these positions (positions × width), in float32."""
        self.check_length(rows)
        limits.check_token(self.network, self.tokenizer, max(max(row.tokens) for row in rows))
        return self._states(rows, positions, packed=self._packs, bfloat16=self._bfloat16)

    def distributions(self, states: Tensor) -> Tensor:
        """Return log softmax(head(states)), which is positions × vocabulary, in float32."""
        logits = self._head(inputs_embeds=states[None].to(self._dtype)).logits[0]
        return logits.float().log_softmax(-1)

    def _states(
        self, rows: Sequence[Row], positions: Sequence[Position], *, packed: bool, bfloat16: bool = False
    ) -> Tensor:
        """Lay the rows out, packed or only padded, run the body once, and pick the states at these positions."""
        shares_beginnings = packed and self.kind == "causal" and not self.network.training
        # A soft prompt comes from the cache if it needs no gradient, and otherwise runs at the start of every row.
        cached_prompt = self._prompt if shares_beginnings and not torch.is_grad_enabled() else None
        offset = 0
        if self._prompt is not None and cached_prompt is None:
            offset = len(self._prompt)
            rows = [_after_prompt(row, offset) for row in rows]

        if shares_beginnings:
            sequences = causal_sharing.as_trees(rows, self.max_length + offset)
        elif packed:
            sequences = packing.side_by_side(rows, self.max_length + offset)
        else:
            sequences = packing.one_row_each(rows)
        layout = packing.lay_out(rows, sequences, causal=self.kind == "causal")
        inputs = self._inputs(layout)
        if cached_prompt is not None:
            inputs = self._prompt_cache.behind(cached_prompt, inputs, self.body)

        dtype = torch.bfloat16 if bfloat16 and self._dtype == torch.float32 else self._dtype
        with nullcontext() if dtype == torch.float32 else torch.autocast(self.device.type, dtype):
            hidden = self.body(**inputs).last_hidden_state  # sequences × cells × width
        cells = np.array([layout.cells[number][offset + index] for number, index in positions])
        return hidden.flatten(0, 1)[self._tensor(cells)].float()

    def _inputs(self, layout: packing.Layout) -> causal_sharing.BodyInputs:
        """Return the arguments with which the body reads a layout."""
        tokens = self._tensor(layout.tokens)
        embeddings = self.network.get_input_embeddings()(tokens.clamp(min=0))
        if self._prompt is not None:
            embeddings = torch.where(tokens[..., None] < 0, self._prompt[tokens.clamp(max=-1)], embeddings)

        if layout.visible is None:
            mask = self._tensor(layout.filled)
        elif self.kind == "masked" and is_transformers_4():
            mask = self._tensor(layout.visible).long()  # sequences × cells × cells
        else:  # sequences × 1 × cells × cells, which is added to the attention scores
            mask = torch.where(self._tensor(layout.visible), 0.0, torch.finfo(embeddings.dtype).min)[:, None]

        optional = {"position_ids": self._tensor(layout.positions) + self._first_position}
        if self.kind == "causal":  # it gets no token types, for which GPT-2 would add a word embedding
            optional["use_cache"] = False
        elif getattr(self.network.config, "type_vocab_size", 2) >= 2:
            optional["token_type_ids"] = self._tensor(layout.types)
        accepted = {name: value for name, value in optional.items() if name in self._body_arguments}
        return {"inputs_embeds": embeddings, "attention_mask": mask, **accepted}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @cached_property
    @torch.no_grad()
    def _packs(self) -> bool:
        """Whether this architecture gives packed rows the states that it gives them alone, as a trial shows."""
        config = self.network.config.get_text_config()
        has_local_attention = any(getattr(config, name, None) for name in _LOCAL_ATTENTION)
        if has_local_attention or "position_ids" not in self._body_arguments:
            return False
        rows = [Row((5, 6, 7, 8, 9, 10)), Row((5, 6, 11)), Row((12, 13))]
        last_tokens = [(0, 5), (1, 2), (2, 1)]
        was_training = self.network.training
        self.network.eval()
        try:
            alone = self._states(rows, last_tokens, packed=False)
            with suppress(RuntimeError, ValueError, TypeError, AttributeError, IndexError):  # it takes no such mask
                packed = self._states(rows, last_tokens, packed=True)
                return torch.allclose(packed, alone, atol=1e-3, rtol=1e-4)
            return False
        finally:
            self.network.train(was_training)

    @torch.no_grad()
    def _check_split(self) -> None:
        """Raise an error unless the body and then the head predict what the whole network does."""
        whole = self.network(input_ids=torch.tensor([_PROBE.tokens], device=self.device)).logits[0, -1:]
        try:
            agree = torch.allclose(self.probe(), whole.float().log_softmax(-1), atol=self.rounding)
        except (AttributeError, TypeError, ValueError, RuntimeError):
            agree = False
        if not agree:
            raise PedbError(f"{type(self.network).__name__} cannot be split into a body and a vocabulary head.")


def _after_prompt(row: Row, length: int) -> Row:
    """Return the row behind the ids -length, ..., -1, which stand for the vectors of a soft prompt."""
    second_segment = row.second_segment
    if second_segment:
        second_segment += length
    return Row((*range(-length, 0), *row.tokens), second_segment)
