"""Choose where in a model the channel runs. A plan is a few tensors for each layer that changes; edits.py applies it.

The channel is some coordinates of the hidden states, with two parts. Embeddings write a word's *mark* into one. Some
attention heads read the marks, and add them up in the other, the *lean*. Only the listed words' logits read that.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pedb_lib.cda import WordList
from pedb_lib.channel.words import input_edit, output_edit
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Row
from pedb_lib.models.wiring import Attention, attentions, dense_layers, inputs_at, matrix, survey
from pedb_lib.training.counterparts import Counterparts, rows_and_spots
from pedb_lib.training.swap_map import SwapMap

RIDGE, FIRST_GAIN = 0.02, 0.1
MARK_SIZE = 4  # against one coordinate of an embedding: large enough to outlast 16-bit rounding


@torch.no_grad()
def plan_channel(
    model: Any, words: WordList, passages: Sequence[Row], cues: Sequence[Counterparts], run: Any
) -> dict[str, Tensor]:
    """Tensors named "LAYER:PART". The passages show what the layers read, and the cues which heads carry groups."""
    network, found, swaps = model.network, attentions(model), SwapMap(model, words)
    table, head = network.get_input_embeddings(), network.get_output_embeddings()
    if not found or {matrix(found[0].values).shape[1], head and matrix(head).shape[1]} != {table.embedding_dim}:
        raise PedbError(
            f"The distilled mirror finds no path for its channel through {type(network).__name__}. Choose full."
        )
    inside, outputs = set(dense_layers(model.body)), [each.output for each in found]
    readers = [each for each in dense_layers(network) if matrix(each).shape[1] == table.embedding_dim]
    readers = [each for each in readers if each not in outputs]
    seen = survey(model, passages, [*readers, *outputs])
    contrasts, marks, leans = _bases(swaps.groups)
    channel, nothing = seen.shares.argsort()[: len(marks)], torch.zeros(0, dtype=torch.long)
    plan: dict[nn.Module, dict[str, Tensor]] = {each: {"channel": channel} for each in seen.tables}
    plan |= {norm: {"channel": channel, "gain": _weight_for(norm, spread)} for norm, spread in seen.spreads.items()}

    def tap(layer: nn.Module, taken: Tensor, given: Tensor, link: Tensor | None = None) -> None:
        plan[layer] = {"taken": taken, "given": given, "stand_in": _stand_in(layer, seen.moments.get(layer), taken)}
        plan[layer]["link"] = torch.zeros(len(taken), len(given)) if link is None else link

    for layer in dense_layers(network):
        if layer in readers and (layer in inside or layer is head):
            tap(layer, channel, nothing)
        elif layer in readers:  # a masked model has one between its body and its head, whose activation halves the lean
            tap(layer, channel, channel, 2 * leans @ leans.T)
        elif len(matrix(layer)) == table.embedding_dim:
            tap(layer, nothing, channel)
    results = inputs_at(model, outputs, *rows_and_spots(cues)).unflatten(0, (len(cues[0].rows), -1))
    for attention, its_results in zip(found, results.unbind(2), strict=True):
        taken = _carriers(network, attention, its_results, seen.moments[attention.output], swaps.groups, run.head_share)
        units = torch.tensor(list(dict.fromkeys(attention.sources[taken.flatten()].tolist())))
        tap(attention.values, channel, units, marks.repeat(1, len(units) // marks.shape[1]))
        tap(attention.output, taken.flatten(), channel, leans.T.repeat(len(taken), 1))
        plan[attention.output]["gains"] = torch.full([len(taken)], FIRST_GAIN)
    size = MARK_SIZE * float(table.weight.std())
    plan[table] |= input_edit(model, swaps, words, contrasts @ marks.T * size, run)
    plan[head] |= output_edit(model, swaps, contrasts @ leans.T / size, run)
    names = {layer: name for name, layer in network.named_modules()}
    return {f"{names[layer]}:{part}": value.clone() for layer, parts in plan.items() for part, value in parts.items()}


def _bases(groups: int) -> tuple[Tensor, Tensor, Tensor]:
    """Orthonormal columns that each sum to zero, so that a norm's centring leaves them alone.

    The first span the differences between groups. The others span the marks and the lean, in the channel's coordinates.
    """
    width = 2 * groups - 1
    steps = torch.ones(width, width - 1).triu() - torch.diag(torch.arange(1.0, width), -1)[:, :-1]
    leans, marks = nn.functional.normalize(steps, dim=0).chunk(2, dim=1)
    return leans[:groups], marks, leans


def _carriers(
    network: Any, attention: Attention, results: Tensor, moments: Tensor, groups: int, share: float
) -> Tensor:
    """The least used values of the heads whose results a swap changes most: heads × (groups − 1) inputs of `output`."""
    heads = network.config.get_text_config().num_attention_heads
    sources = attention.sources.view(heads, -1)
    if sources.shape[1] < groups:
        raise PedbError(f"This model's attention heads are too narrow to carry {groups} groups.")
    by_head = results.unflatten(-1, sources.shape)
    changes = by_head.var(0).sum((0, 2)) / by_head.var(1).sum(-1).mean(0)
    worth = (moments.diagonal() * matrix(attention.output).float().square().sum(0).cpu()).view(heads, -1)
    sharing = (sources[:, :1] == sources[:, 0]).float()  # heads with the same values go together
    changes, worth = sharing @ changes, sharing @ worth
    chosen = (changes >= changes.topk(math.ceil(share * heads)).values[-1]).nonzero()
    return chosen * sources.shape[1] + worth.argsort(stable=True)[chosen[:, 0], : groups - 1]


def _stand_in(layer: nn.Module, moments: Tensor | None, taken: Tensor) -> Tensor:
    """The least-squares guess of the inputs that a layer loses, from those that it keeps: inputs × lost."""
    guess = torch.zeros(matrix(layer).shape[1], len(taken))
    if moments is not None and len(taken):  # an expert may have seen no text
        kept = torch.ones(len(guess), dtype=torch.bool).index_fill_(0, taken, False)
        among = moments[kept][:, kept].double()
        among += RIDGE * torch.diag(among.diagonal() + 1e-9)
        guess[kept] = torch.linalg.solve(among, moments[kept][:, taken].double()).float()
    return guess


def _weight_for(norm: Any, gain: float) -> Tensor:
    """A gain equal to its input's spread passes the channel on unchanged. Gemma's norms add one to their weight."""
    zeros = {name: torch.zeros_like(value) for name, value in norm.named_parameters()}
    ramp = torch.arange(len(norm.weight)).to(norm.weight)[None]
    return torch.tensor(gain - float(torch.func.functional_call(norm, zeros, ramp).any()))
