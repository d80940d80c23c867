"""Turn the weights that pedb 0.2 stored for its distilled mirror into the plain weights that it would have exported.

That design set aside some dimensions of each layer, the channel, to carry a person's group through the model.
"""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from pedb_lib.methods.distilled_mirror.edits import matrix

Parts = dict[str, Tensor]  # one layer's saved tensors, by name


@torch.no_grad()
def migrate(network: PreTrainedModel, fitted: Mapping[str, Tensor], trained: Mapping[str, Tensor]) -> None:
    """Change the base model in place. Fitted tensors are named "LAYER:PART", and trained ones "channel.LAYER.PART"."""
    by_layer: dict[str, Parts] = defaultdict(dict)
    for key, value in fitted.items():
        name, part = key.split(":")
        by_layer[name][part] = value.to(network.device)
    for key, value in trained.items():
        _, name, part = key.split(".")
        by_layer[name.replace("/", ".")][part] = value.to(network.device)

    head = network.get_output_embeddings()
    head.weight = nn.Parameter(head.weight.clone(), requires_grad=False)
    network.config.tie_word_embeddings = False
    network.config.get_text_config().tie_word_embeddings = False
    for name, parts in by_layer.items():
        layer = network.get_submodule(name)
        if layer is head:
            _edit_head(layer, parts)
        elif "link" in parts:
            _edit_dense(layer, parts)
        elif "gain" in parts:
            _edit_norm(layer, parts)
        else:
            _edit_table(layer.weight, parts)


def _edit_norm(layer: nn.Module, parts: Parts) -> None:
    """Give the channel's dimensions of a normalisation layer their saved gain, and no bias."""
    for name, values in layer.named_parameters():
        values[parts["channel"]] = parts["gain"].to(values) if name == "weight" else 0


def _edit_table(weights: Tensor, parts: Parts) -> None:
    """Clear the channel's dimensions of an embedding table. Any saved tokens get their change, and marks there."""
    if "tokens" in parts:
        weights[parts["tokens"]] += parts["change"].to(weights)
    weights[:, parts["channel"]] = 0
    if "tokens" in parts:
        weights[parts["tokens"][:, None], parts["channel"]] = parts["marks"].to(weights)


def _edit_dense(layer: nn.Module, parts: Parts) -> None:
    """Cut a dense layer's channel off from its other inputs and outputs, and join the channel's own by `link`.

    `stand_in` estimates, from the other inputs, what the channel's inputs held in the base model.
    """
    weights = matrix(layer)
    link = parts["link"]  # the channel's inputs × its outputs
    inputs = parts["taken"]
    outputs = parts["given"]
    if "gains" in parts:
        rows_each = len(link) // len(parts["gains"])
        link = link * parts["gains"].abs().repeat_interleave(rows_each)[:, None]
    weights += weights[:, inputs] @ parts["stand_in"].T.to(weights)
    weights[:, inputs] = 0
    weights[outputs] = 0
    weights[outputs[:, None], inputs] = link.T.to(weights)
    if layer.bias is not None:
        layer.bias[outputs] = 0


def _edit_head(head: nn.Module, parts: Parts) -> None:
    """Edit the head as a dense layer. The saved tokens also get their change, and read the channel by their marks."""
    tokens = parts["tokens"]
    head.weight[tokens] += parts["change"].to(head.weight)
    _edit_dense(head, parts)
    gains = 1 + parts["by_kind"][parts["kinds"]] + parts["by_set"][parts["sets"]]
    head.weight[tokens[:, None], parts["taken"]] = (parts["marks"] * gains[:, None]).to(head.weight)
    if head.bias is not None:
        head.bias[tokens] += parts["shift"].to(head.bias)
