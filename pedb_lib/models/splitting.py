"""Split a Hugging Face language model into its body and its vocabulary head, whatever its architecture."""

import copy
from typing import NamedTuple

from torch import Tensor, nn
from transformers import PreTrainedModel

from pedb_lib.errors import PedbError


def body_and_head(network: PreTrainedModel) -> tuple[PreTrainedModel, PreTrainedModel]:
    """Return the network's body, which gives the last hidden states, and its head, which turns those into logits.

    The head is the same model with the same weights, but with the body bypassed, so it does not matter what the head
    is made of. Call it as `head(inputs_embeds=states).logits`.
    """
    bodies = [name for name, child in network.named_children() if isinstance(child, PreTrainedModel)]
    if len(bodies) != 1:
        raise PedbError(f"{type(network).__name__} cannot be split into a body and a vocabulary head.")
    head = copy.copy(network)
    # The adapters library wraps the class, with a forward pass that looks into the body.
    head.__class__ = next(
        ancestor
        for ancestor in type(network).__mro__
        if "forward" in vars(ancestor) and not ancestor.__module__.startswith("adapters.")
    )
    head._modules = {**network._modules, bodies[0]: _Bypass()}
    return getattr(network, bodies[0]), head


class _Output(NamedTuple):
    """Stands in for a body's output."""

    last_hidden_state: Tensor

    def __getattr__(self, _name: str) -> None:
        return None  # whatever else a head passes on: attentions, caches, a router's logits


class _Bypass(nn.Module):
    """Stands in for a body, and gives its input embeddings back as the last hidden states."""

    def forward(self, *_args: object, inputs_embeds: Tensor, **_kwargs: object) -> _Output:
        return _Output(inputs_embeds)

    decoder = forward  # OPT's head goes straight to that part of its body
