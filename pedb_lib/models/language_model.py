"""A Hugging Face masked or causal model, split into its body and its vocabulary head."""

import copy
import inspect
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from pedb_lib.errors import PedbError
from pedb_lib.models import causal_sharing, hardware, packing
from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Kind, Position, Row

UNLIMITED_POSITIONS = 2048  # for a model that has no table of them


class LanguageModel(Predictor):
    def __init__(self, network: Any, tokenizer: Any, kind: Kind) -> None:
        self.network = network.eval()
        self.tokenizer = tokenizer
        self.kind = kind
        self.body, self._head = _split(network)
        self._accepts = set(inspect.signature(self.body.forward).parameters)
        # RoBERTa and its kin number positions from just after the padding id.
        embeddings = getattr(self.body, "embeddings", None)
        self._first_position = (
            getattr(embeddings, "padding_idx", -1) + 1 if hasattr(embeddings, "position_embeddings") else 0
        )
        table = getattr(network.config.get_text_config(), "max_position_embeddings", None) or UNLIMITED_POSITIONS
        self.vocabulary = network.get_input_embeddings().num_embeddings
        self.positions = self.max_length = table - self._first_position
        self._prompt: nn.Parameter | None = None
        self._prompt_cache = causal_sharing.PromptCache()
        self._bfloat16, self._dtype = False, network.dtype
        self._check_split()

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def rounding(self) -> float:
        """Of log-probabilities, between two ways of adding the same numbers."""
        return 2e-3 if self._dtype == torch.float32 else 0.5

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.network.named_parameters() if value.requires_grad}

    def in_precision(self, precision: str) -> Self:
        """Of the body's products only. GPT-2's logits lie near -100, where bfloat16 counts in steps of 0.5."""
        self._bfloat16 = precision == "bfloat16"
        if self._bfloat16 and not hardware.has_bfloat16(device := self.device.type):
            raise PedbError(f"This machine's {device.upper()} has no bfloat16 arithmetic. Leave the precision at auto.")
        if self._bfloat16:
            self.try_out("in bfloat16", "Leave the precision at auto.")
        return self

    def try_out(self, how: str, remedy: str) -> None:
        """Another library's model may fail in any way, and would do so deep inside a training."""
        try:
            with torch.no_grad():
                self._states([_PROBE, Row((5, 6))], [(0, 3)], packed=self._packs, bfloat16=self._bfloat16)
        except Exception as error:
            raise PedbError(f"{type(self.network).__name__} does not run {how} ({error!r:.150}). {remedy}") from error

    def start_text_at(self, position: int) -> None:
        """Leave the first positions to a prefix, which the attention layers supply."""
        if "position_ids" not in self._accepts:
            raise PedbError(f"{type(self.network).__name__} takes no position ids, which prefix tuning needs.")
        self._reserve(position)
        self._first_position += position

    def prepend(self, vectors: Tensor) -> None:
        """Put these vectors before every row, as if they were word embeddings."""
        self._reserve(len(vectors))
        # On the network's device, or the network would take the prompt's for its own.
        prompt = nn.Parameter(vectors.to(self.device))
        self.network.register_parameter("soft_prompt", prompt)
        self._prompt = prompt

    def _reserve(self, positions: int) -> None:
        if positions > self.max_length - 8:
            raise PedbError(f"A length of {positions} leaves no room for text in {self.max_length} positions.")
        self.max_length -= positions

    def states(self, rows: Sequence[Row], spots: Sequence[Position]) -> Tensor:
        self.check_length(rows)
        if (highest := max(max(row.tokens) for row in rows)) >= self.vocabulary:
            token = self.tokenizer.convert_ids_to_tokens(highest)
            raise PedbError(f"The tokenizer has the token {token!r}, and the model no embedding for it. Resize them.")
        return self._states(rows, spots, packed=self._packs, bfloat16=self._bfloat16)

    def distributions(self, states: Tensor) -> Tensor:
        return self._head(inputs_embeds=states[None].to(self._dtype)).logits[0].float().log_softmax(-1)

    @property
    def shares_beginnings(self) -> bool:  # type: ignore[override]
        # In training each row must draw its own dropout.
        return self.kind == "causal" and not self.network.training and self._packs

    @property
    def row_overhead(self) -> int:  # type: ignore[override]
        return 0 if self._prompt is None or self.shares_beginnings else len(self._prompt)

    def _states(
        self, rows: Sequence[Row], spots: Sequence[Position], *, packed: bool, bfloat16: bool = False
    ) -> Tensor:
        shares = packed and self.kind == "causal" and not self.network.training
        cached = self._prompt if shares and not torch.is_grad_enabled() else None
        # Negative ids name the prompt's vectors.
        lead = tuple(range(-len(self._prompt), 0)) if self._prompt is not None and cached is None else ()
        rows = [Row(lead + row.tokens, row.second_segment and row.second_segment + len(lead)) for row in rows]
        pack = causal_sharing.as_trees if shares else packing.side_by_side
        lanes = pack(rows, self.max_length + len(lead)) if packed else packing.one_row_a_lane(rows)
        layout = packing.lay_out(rows, lanes, causal=self.kind == "causal")
        inputs = self._inputs(layout)
        if cached is not None:
            inputs = self._prompt_cache.behind(cached, inputs, self.body)
        dtype = torch.bfloat16 if bfloat16 and self._dtype == torch.float32 else self._dtype
        with torch.autocast(self.device.type, dtype) if dtype != torch.float32 else nullcontext():
            hidden = self.body(**inputs).last_hidden_state
        cells = np.array([layout.cells[number][len(lead) + position] for number, position in spots])
        return hidden.flatten(0, 1)[self._tensor(cells)].float()

    def _inputs(self, layout: packing.Layout) -> dict[str, Any]:
        tokens = self._tensor(layout.tokens)
        embeddings = self.network.get_input_embeddings()(tokens.clamp(min=0))
        if self._prompt is not None:
            embeddings = torch.where(tokens[..., None] < 0, self._prompt[tokens.clamp(max=-1)], embeddings)
        if layout.visible is None:
            mask = self._tensor(layout.filled)
        elif self.kind == "masked":
            mask = self._tensor(layout.visible).long()
        else:
            mask = torch.where(self._tensor(layout.visible), 0.0, torch.finfo(embeddings.dtype).min)[:, None]
        optional: dict[str, Any] = {"position_ids": self._tensor(layout.positions) + self._first_position}
        # GPT-2 would add a word embedding for a token type.
        optional |= {"token_type_ids": self._tensor(layout.types)} if self.kind == "masked" else {"use_cache": False}
        if getattr(self.network.config, "type_vocab_size", 2) < 2:
            optional.pop("token_type_ids", None)
        accepted = {name: value for name, value in optional.items() if name in self._accepts}
        return {"inputs_embeds": embeddings, "attention_mask": mask, **accepted}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @cached_property
    def _packs(self) -> bool:
        """Whether this architecture gives packed rows the states it gives them alone. Tried, not looked up."""
        config = self.network.config.get_text_config()
        if "position_ids" not in self._accepts or any(getattr(config, name, None) for name in _LOCAL_ATTENTION):
            return False
        rows = [Row((5, 6, 7, 8, 9, 10)), Row((5, 6, 11)), Row((12, 13))]
        spots = [(0, 5), (1, 2), (2, 1)]
        was_training = self.network.training
        self.network.eval()
        try:
            with torch.no_grad():
                packed, alone = (self._states(rows, spots, packed=packed) for packed in (True, False))
            return torch.allclose(packed, alone, atol=1e-3, rtol=1e-4)
        except (RuntimeError, ValueError, TypeError, AttributeError, IndexError):
            return False
        finally:
            self.network.train(was_training)

    @torch.no_grad()
    def probe(self) -> Tensor:
        """One prediction, by which to tell whether a change to the model did anything."""
        return self.distributions(self._states([_PROBE], [(0, 3)], packed=False))

    @torch.no_grad()
    def _check_split(self) -> None:
        whole = self.network(input_ids=torch.tensor([_PROBE.tokens], device=self.device)).logits[0, -1:]
        try:
            agree = torch.allclose(self.probe(), whole.float().log_softmax(-1), atol=self.rounding)
        except (AttributeError, TypeError, ValueError, RuntimeError):
            agree = False
        if not agree:
            raise PedbError(f"{type(self.network).__name__} cannot be split into a body and a vocabulary head.")


_PROBE = Row((5, 6, 7, 8))
_LOCAL_ATTENTION = ("sliding_window", "window_size", "local_attention", "attention_window")


class _Output(NamedTuple):
    last_hidden_state: Tensor

    def __getattr__(self, _name: str) -> None:
        return None  # whatever else a head passes on: attentions, caches, a router's logits


class _Bypass(nn.Module):
    def forward(self, *_args: Any, inputs_embeds: Tensor, **_kwargs: Any) -> _Output:
        return _Output(inputs_embeds)

    decoder = forward  # OPT's head goes straight to that part of its body


def _split(network: Any) -> tuple[Any, Any]:
    """The body; and the same model and weights with the body bypassed, which is its head, whatever that is made of."""
    bodies = [name for name, child in network.named_children() if isinstance(child, PreTrainedModel)]
    if len(bodies) != 1:
        raise PedbError(f"{type(network).__name__} cannot be split into a body and a vocabulary head.")
    head = copy.copy(network)
    # The adapters library wraps the class, with a forward pass that looks into the body.
    own = (kind for kind in type(network).__mro__ if "forward" in vars(kind))
    head.__class__ = next(kind for kind in own if not kind.__module__.startswith("adapters."))
    head._modules = {**network._modules, bodies[0]: _Bypass()}
    return getattr(network, bodies[0]), head
