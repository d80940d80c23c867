"""Find out what each of a transformer's layers does, by watching it run. No layer is known by its name."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from pedb_lib.models.predictor import HEAD_POSITIONS
from pedb_lib.models.query import Row, Spot


class Attention(NamedTuple):
    values: nn.Module  # the dense layer that makes them, perhaps along with the queries and keys
    output: nn.Module  # the dense layer that takes the heads' results
    sources: Tensor  # for each input of `output`, the output of `values` that it averages


class Survey(NamedTuple):
    """What the layers were given while the model read some text."""

    moments: dict[nn.Module, Tensor]  # the summed products of a dense layer's inputs
    spreads: dict[nn.Module, float]  # the typical size of a norm's input
    shares: Tensor  # each coordinate's, of the norms' squared inputs
    tables: list[nn.Module]  # the embeddings that make up the first hidden states


def matrix(layer: Any) -> Tensor:
    """A dense layer's weights, as outputs × inputs."""
    return layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def dense_layers(network: nn.Module) -> list[nn.Module]:
    return [layer for layer in network.modules() if isinstance(layer, nn.Linear | Conv1D)]


def attentions(model: Any) -> list[Attention]:
    """A lone token can attend only to itself, so each head's result is some of a recent layer's outputs, unchanged."""
    tokens = torch.arange(5, 9, device=model.device)[:, None]
    found, recent = [], list[tuple[nn.Module, Tensor]]()

    def look(layer: nn.Module, given: Tensor, made: Tensor) -> None:
        if given.shape[:-1] == tokens.shape:
            for earlier, outputs in recent[-3:]:
                distances, sources = torch.cdist(given[:, 0].T.float(), outputs.T.float(), p=1).min(1)
                if distances.max() <= 1e-5 * given.abs().max():
                    found.append(Attention(earlier, layer, sources.cpu()))
            recent.append((layer, made[:, 0].clone()))

    with _watching(dense_layers(model.body), look):
        model.body(input_ids=tokens)
    return found


def inputs_at(model: Any, layers: Sequence[nn.Module], rows: Sequence[Row], spots: Sequence[Spot]) -> Tensor:
    """What some layers of one width are given at each spot: spots × layers × width."""
    given: list[Tensor] = []

    def pass_off_as_states(_body: nn.Module, _inputs: Any, made: Any) -> None:
        made.last_hidden_state = torch.stack(given[-len(layers) :], -2)

    watching = _watching(layers, lambda _, inputs, __: given.append(inputs))
    with watching, model.body.register_forward_hook(pass_off_as_states):
        return model.states(rows, spots).cpu()


def survey(model: Any, rows: Sequence[Row], layers: Sequence[nn.Module]) -> Survey:
    width = model.network.get_input_embeddings().embedding_dim
    modules = list(model.network.modules())
    norms = [each for each in modules if getattr(getattr(each, "weight", None), "shape", None) == (width,)]
    tables = [each for each in modules if isinstance(each, nn.Embedding) and each.embedding_dim == width]
    moments: dict[nn.Module, Any] = defaultdict(int)
    spreads, shares, used = defaultdict(list), [torch.zeros(width)], set()

    def look(layer: nn.Module, given: Tensor, _made: Tensor) -> None:
        used.add(layer)
        if layer in layers:
            moments[layer] += ((flat := given.flatten(0, -2).float()).T @ flat).cpu()
        elif layer in norms:
            spreads[layer].append((flat := given.flatten(0, -2).float()).std(1))
            shares.append(nn.functional.normalize(flat).square().sum(0).cpu())

    with _watching([*layers, *norms, *tables], look):
        for row in rows:
            for states in model.hidden(row.tokens).split(HEAD_POSITIONS):
                model.distributions(states)
    typical = {norm: float(torch.cat(sizes).median()) for norm, sizes in spreads.items()}
    return Survey(dict(moments), typical, torch.stack(shares).sum(0), [each for each in tables if each in used])


@contextmanager
def _watching(layers: Sequence[nn.Module], look: Callable[[nn.Module, Tensor, Tensor], None]) -> Iterator[None]:
    hooks = [each.register_forward_hook(lambda layer, given, made: look(layer, given[0], made)) for each in layers]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
