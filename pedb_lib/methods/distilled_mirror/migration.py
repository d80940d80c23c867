"""Turn the weights that pedb 0.2 stored for its distilled mirror into the plain weights that it would have exported."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from pedb_lib.methods.distilled_mirror.edits import matrix

Parts = dict[str, Tensor]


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
    network.config.tie_word_embeddings = network.config.get_text_config().tie_word_embeddings = False
    for name, parts in by_layer.items():
        layer = network.get_submodule(name)
        if layer is head:
            _edit_head(layer, parts)
        elif "link" in parts:
            _edit_dense(layer, parts)
        elif "gain" in parts:
            for kind, values in layer.named_parameters():
                values[parts["channel"]] = parts["gain"].to(values) * (kind == "weight")
        else:
            _edit_table(layer.weight, parts)
    if head.bias is not None:  # BERT holds it twice, and an untied checkpoint must have both
        head.bias = nn.Parameter(head.bias.clone(), requires_grad=False)


def _edit_table(weights: Tensor, parts: Parts) -> None:
    if "tokens" in parts:
        weights[parts["tokens"]] += parts["change"].to(weights)
    weights[:, parts["channel"]] = 0
    if "tokens" in parts:
        weights[parts["tokens"][:, None], parts["channel"]] = parts["marks"].to(weights)


def _edit_dense(layer: nn.Module, parts: Parts) -> None:
    weights, link = matrix(layer), parts["link"]
    inputs, outputs = parts["taken"], parts["given"]
    if "gains" in parts:
        link = link * parts["gains"].abs().repeat_interleave(len(link) // len(parts["gains"]))[:, None]
    weights += weights[:, inputs] @ parts["stand_in"].T.to(weights)
    weights[:, inputs] = 0
    weights[outputs] = 0
    weights[outputs[:, None], inputs] = link.T.to(weights)
    if layer.bias is not None:
        layer.bias[outputs] = 0


def _edit_head(head: nn.Module, parts: Parts) -> None:
    tokens = parts["tokens"]
    head.weight[tokens] += parts["change"].to(head.weight)
    _edit_dense(head, parts)
    gains = 1 + parts["by_kind"][parts["kinds"]] + parts["by_set"][parts["sets"]]
    head.weight[tokens[:, None], parts["taken"]] = (parts["marks"] * gains[:, None]).to(head.weight)
    if head.bias is not None:
        head.bias[tokens] += parts["shift"].to(head.bias)
