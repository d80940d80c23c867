"""Changes of low rank to a model's weights. They can be scaled, switched off, or merged into the weights."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary
from pedb_lib.models.language_model import LanguageModel

DENSE_RANK = 8
DENSE_SCALE = 8
TABLE_RANK = 4


def matrix(layer: nn.Module) -> Tensor:
    """Return a dense layer's weights, as outputs × inputs."""
    return layer.weight.T if isinstance(layer, Conv1D) else layer.weight


class Edit(nn.Module):
    """A trainable change to the weights that some layers share.

    Until it is merged, it leaves the weights alone, and adds to each layer's outputs what `strength` times it would.
    """

    def __init__(self, layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.strength = 1.0
        self.layers = tuple(layers)  # in a tuple, they stay the network's own
        self._hooks = [layer.register_forward_hook(self._add) for layer in layers]

    def addition(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        """Return what the whole change adds to the layer's outputs, for these inputs."""
        raise NotImplementedError

    def change(self) -> Tensor:
        """Return the whole change, in the shape that `matrix` gives the weights."""
        raise NotImplementedError

    def _add(self, layer: nn.Module, inputs: tuple[Tensor, ...], outputs: Tensor) -> Tensor:
        if not self.strength:
            return outputs
        return outputs.add(self.addition(layer, inputs[0]).to(outputs), alpha=self.strength)

    @torch.no_grad()
    def merge(self) -> None:
        """Add `strength` times the change to the weights, and stop adding to the outputs."""
        weights = matrix(self.layers[0])
        weights.add_(self.change().to(weights), alpha=self.strength)
        for hook in self._hooks:
            hook.remove()


class DenseEdit(Edit):
    """LoRA (Hu et al. 2022): a dense layer's weights change by `spread * up @ down`.

    `up` is outputs × rank, and `down` is rank × inputs. `spread` is a multiple of the weights' standard deviation.
    """

    def __init__(self, layer: nn.Module) -> None:
        super().__init__([layer])
        outputs, inputs = matrix(layer).shape
        self.spread = DENSE_SCALE * float(layer.weight.float().std())  # so that one learning rate suits every model
        self.down = nn.Parameter(torch.randn(DENSE_RANK, inputs) / (3 * inputs) ** 0.5)
        self.up = nn.Parameter(torch.zeros(outputs, DENSE_RANK))

    def addition(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        return inputs.float() @ self.down.T @ (self.spread * self.up).T

    def change(self) -> Tensor:
        return self.spread * self.up @ self.down


class TableEdit(Edit):
    """The vector e of each neutral word changes by (e − mean) R W, where R is width × rank and W is rank × width.

    R reads how far a word leans to a group, and W moves it back. `start` is what `starting_point` gives. A table that
    is both the input's and the head's gets one edit, so it stays tied.
    """

    def __init__(self, layers: Sequence[nn.Module], start: Mapping[str, Tensor]) -> None:
        super().__init__(layers)
        for name, value in start.items():
            self.register_buffer(name, value, persistent=False)
        width = len(self.mean)
        self.readers = nn.Parameter(torch.randn(width, TABLE_RANK) / width**0.5)
        self.writers = nn.Parameter(torch.zeros(TABLE_RANK, width))
        self.readers.data[:, 0] = 0

    def _leans(self, tokens: Tensor | slice) -> Tensor:
        """(e − mean) R for neutral tokens, and 0 for the others: tokens × rank."""
        readers = self.first_readers + self.whitening @ self.readers
        vectors = self.layers[0].weight[tokens].detach().float()
        # In this layout the gradient of so narrow a product takes an eighth of the time.
        leans = linear(vectors, readers.T.contiguous()) - self.mean @ readers
        return leans * self.neutral[tokens][..., None]

    def _moves(self) -> Tensor:
        """W: rank × width."""
        return self.first_writers + self.spread * self.writers

    def addition(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        if isinstance(layer, nn.Embedding):
            scale = getattr(layer, "embed_scale", 1)  # Gemma's scales its vectors
            return self._leans(inputs) @ self._moves() * scale
        return inputs.float() @ self._moves().T @ self._leans(slice(None)).T

    def change(self) -> Tensor:
        return self._leans(slice(None)) @ self._moves()


def starting_point(table: Tensor, vocabulary: Vocabulary, step: float) -> dict[str, Tensor]:
    """Return the closed form that a `TableEdit` starts from: e ← e − step × ((e − mean)·r) w.

    w is the first group's mean vector less the second's, with the first names counting half. r is C⁻¹w, scaled so that
    r·w = 1, where C is the neutral words' covariance with its mean variance added to the diagonal. `whitening` and
    `spread` scale what is trained, so that one learning rate suits every model. The table is vocabulary × width.
    """
    table = table.detach().float().cpu()
    sizes = vocabulary.members.sum(0)  # sets × groups
    sums = torch.einsum("lsg,lw->sgw", vocabulary.members, table[vocabulary.listed])  # sets × groups × width
    means = sums / sizes.clamp(min=1)[..., None]
    differences = means[:, 0] - means[:, 1]
    of_names = differences[:1]
    of_words = differences[1:]
    direction = torch.stack([part.mean(0) for part in (of_names, of_words) if part.any()]).mean(0)

    neutral = table[vocabulary.neutral]
    covariance = neutral.T.cov()
    covariance += covariance.diagonal().mean() * torch.eye(len(covariance))
    reader = torch.linalg.solve(covariance, direction)
    variances, axes = torch.linalg.eigh(covariance)
    first = torch.eye(TABLE_RANK)[0]  # the closed form is of rank 1, and takes R's first column and W's first row
    return {
        "neutral": vocabulary.neutral.float(),
        "mean": neutral.mean(0),
        "first_readers": torch.outer(reader / (reader @ direction), first),
        "first_writers": torch.outer(first, -step * direction),
        "whitening": axes / variances.sqrt(),
        "spread": table.std(),
    }


def word_tables(network: PreTrainedModel) -> dict[str, list[nn.Module]]:
    """Return the layers that hold word vectors, by the name of the table that they share."""
    inputs = network.get_input_embeddings()
    head = network.get_output_embeddings()
    if head.weight is inputs.weight:
        return {"tied": [inputs, head]}
    return {"input": [inputs], "head": [head]}


class Edits(nn.ModuleList):
    """All of a model's edits: one for each dense layer of its body, and one for each table of word vectors.

    `starts` has what `starting_point` gave for each table, under names of the form "TABLE.PART".
    """

    def __init__(self, model: LanguageModel, starts: Mapping[str, Tensor]) -> None:
        super().__init__(DenseEdit(layer) for layer in model.body.modules() if isinstance(layer, nn.Linear | Conv1D))
        for table, layers in word_tables(model.network).items():
            prefix = f"{table}."
            start = {name.removeprefix(prefix): value for name, value in starts.items() if name.startswith(prefix)}
            self.append(TableEdit(layers, start))

    def scale(self, strength: float) -> None:
        """Set the share of every edit's change that applies."""
        for edit in self:
            edit.strength = strength

    @contextmanager
    def switched_off(self) -> Iterator[None]:
        """Make the model the original again, for the length of a `with` block."""
        strength = self[0].strength
        self.scale(0)
        try:
            yield
        finally:
            self.scale(strength)
