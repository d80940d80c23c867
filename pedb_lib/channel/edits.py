"""Apply a plan to a model's layers. The edits can be switched off, to show the original, or merged into the weights."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from pedb_lib.channel.words import KINDS
from pedb_lib.models.wiring import matrix


class Edit(nn.Module):
    """It takes the place of a layer's `forward`, and has the parts of that layer's plan as attributes."""

    def __init__(self, layer: Any, parts: dict[str, Tensor]) -> None:
        super().__init__()
        object.__setattr__(self, "layer", layer)  # not as a part of this module: it stays the network's own
        self.plain = layer.forward
        for name, value in parts.items():
            self.register_buffer(name, value.to(layer.weight.device), persistent=False)

    def __getattr__(self, name: str) -> Any:  # for the type checker, which cannot know the parts
        return super().__getattr__(name)

    def turn(self, on: bool) -> None:
        self.layer.forward = self.forward if on else self.plain


class Norm(Edit):
    """It treats the channel's coordinates alike, and adds nothing to them."""

    def __init__(self, layer: Any, parts: dict[str, Tensor]) -> None:
        super().__init__(layer, parts)
        self._before = {name: value[self.channel].clone() for name, value in layer.named_parameters()}

    def turn(self, on: bool) -> None:
        for name, value in self.layer.named_parameters():
            value.data[self.channel] = (self.gain * (name == "weight") if on else self._before[name]).to(value)

    def merge(self) -> None:
        self.turn(True)


class Table(Edit):
    """Embeddings of positions or segments leave the channel empty."""

    def forward(self, *arguments: Any, **options: Any) -> Tensor:
        return self.plain(*arguments, **options).index_fill(-1, self.channel, 0)

    def merge(self) -> None:
        self.layer.weight[:, self.channel] = 0


class Words(Edit):
    def forward(self, tokens: Tensor) -> Tensor:
        place = torch.searchsorted(self.tokens, tokens.contiguous()).clamp(max=len(self.tokens) - 1)
        scale = (self.tokens[place] == tokens)[..., None] * getattr(self.layer, "embed_scale", 1)
        vectors = self.plain(tokens) + self.change[place] * scale
        return vectors.index_copy(-1, self.channel, self.marks[place] * scale).to(self.layer.weight)

    def merge(self) -> None:
        weight = self.layer.weight
        weight[self.tokens] += self.change.to(weight)
        weight[:, self.channel] = 0
        weight[self.tokens[:, None], self.channel] = self.marks.to(weight)


class Tap(Edit):
    """A dense layer gives up some inputs and outputs. Those outputs then depend on those inputs alone, by `link`."""

    def __init__(self, layer: Any, parts: dict[str, Tensor]) -> None:
        super().__init__(layer, {name: value for name, value in parts.items() if name != "gains"})
        self.gains = nn.Parameter(parts["gains"].clone()) if "gains" in parts else None  # one for each head

    def _link(self) -> Tensor:
        if self.gains is None:
            return self.link
        # No head may invert a mark. One that learned "he married her" would also write "Mary hurt himself".
        return self.link * self.gains.abs().repeat_interleave(len(self.link) // len(self.gains))[:, None]

    def _blind(self, inputs: Tensor) -> Tensor:
        """Nothing that is trained bears on these, so no gradient need pass back through the layer."""
        inputs = inputs.detach()
        guesses = (inputs @ self.stand_in.to(inputs)).to(inputs)
        return inputs.index_copy(-1, self.taken, guesses) if len(self.taken) else inputs

    def forward(self, inputs: Tensor) -> Tensor:
        made = self.plain(self._blind(inputs))
        if not len(self.given):
            return made
        carried = (inputs[..., self.taken, None].float() * self._link()).sum(-2)  # a product could be in bfloat16
        return made.index_copy_(-1, self.given, carried.to(made))

    def merge(self) -> None:
        weight = matrix(self.layer)
        weight += weight[:, self.taken] @ self.stand_in.T.to(weight)
        weight[:, self.taken] = weight[self.given] = 0
        weight[self.given[:, None], self.taken] = self._link().T.to(weight)
        if self.layer.bias is not None:
            self.layer.bias[self.given] = 0


class Head(Tap):
    """Each listed word's logit reads the lean, by an amount for its kind and one for its set of counterparts."""

    def __init__(self, layer: Any, parts: dict[str, Tensor]) -> None:
        super().__init__(layer, parts)
        self.by_kind = nn.Parameter(torch.zeros(len(KINDS)))
        self.by_set = nn.Parameter(torch.zeros(int(self.sets.max()) + 1))

    def _reads(self) -> Tensor:
        return self.marks * (1 + self.by_kind[self.kinds] + self.by_set[self.sets])[:, None]

    def forward(self, inputs: Tensor) -> Tensor:
        blind = self._blind(inputs)
        change = blind.float() @ self.change.T + self.shift + inputs[..., self.taken].float() @ self._reads().T
        return (logits := self.plain(blind)).index_add_(-1, self.tokens, change.to(logits))

    def merge(self) -> None:
        weight = self.layer.weight
        weight[self.tokens] += self.change.to(weight)
        super().merge()
        weight[self.tokens[:, None], self.taken] = self._reads().to(weight)
        if self.layer.bias is not None:
            self.layer.bias[self.tokens] += self.shift.to(weight)


class Channel(nn.ModuleDict):
    def __init__(self, network: Any, plan: dict[str, Tensor]) -> None:
        by_layer: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in sorted(plan.items()):
            name, part = key.split(":")
            by_layer[name][part] = value
        special: dict[Any, type[Edit]] = {network.get_input_embeddings(): Words, network.get_output_embeddings(): Head}
        edits = {}
        for name, parts in by_layer.items():
            layer, usual = network.get_submodule(name), Tap if "link" in parts else Norm if "gain" in parts else Table
            edits[name.replace(".", "/")] = special.get(layer, usual)(layer, parts)
        super().__init__(edits)
        self.turn(True)

    def turn(self, on: bool) -> None:
        for edit in list[Any](self.values()):
            edit.turn(on)

    @contextmanager
    def off(self) -> Iterator[None]:
        self.turn(False)
        try:
            yield
        finally:
            self.turn(True)

    @torch.no_grad()
    def merge_into(self, network: Any) -> None:
        """The two tables change differently, so the head gets its own."""
        head = network.get_output_embeddings()
        head.weight = nn.Parameter(head.weight.clone(), requires_grad=False)
        network.config.tie_word_embeddings = network.config.get_text_config().tie_word_embeddings = False
        self.turn(False)
        for edit in list[Any](self.values()):
            edit.merge()
