"""Take the groups out of a model's two tables of word vectors, in closed form, and say which words get a mark."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pedb_lib.cda import WordList
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS, PERSONS
from pedb_lib.training.swap_map import SwapMap, spelt_rows

PRONOUN, NOUN, NAME = KINDS = range(3)
ALIKE = 0.3  # the cosine below which two listed words mean different things, as "Mr" and "miss" do
UNSURE, SURE = (
    0.08,
    0.2,
)  # an unlisted word's mark grows to its full size as the probe's answer goes from one to the other
SHORTEST_PIECE = 3  # letters
FIRST_READS = torch.tensor([1, 0.3, 0.3])  # by kind: a group predicts its pronoun better than its other words


def input_edit(model: Any, swaps: SwapMap, words: WordList, to_channel: Tensor, run: Any) -> dict[str, Tensor]:
    """Listed words get their group's mark. So do the unlisted words that look like them, such as "countess"."""
    table = _Table(model, swaps, model.network.get_input_embeddings().weight)
    marks = table.probed() if run.unlisted else torch.zeros(len(table.rows), swaps.groups)
    for piece, mark in _last_pieces(model, words).items():
        marks[piece] = mark
    change = -marks.norm(dim=1, keepdim=True) * (table.rows @ table.readers) @ table.directions
    marks[table.listed], change[table.listed] = table.marks, table.change(table.merged(synonyms=True) & run.merging)
    tokens = marks.any(1).nonzero()[:, 0]
    return {"tokens": tokens, "change": run.strength * change[tokens], "marks": marks[tokens] @ to_channel}


def _last_pieces(model: Any, words: WordList) -> dict[int, Tensor]:
    """A listed word of several tokens is marked at its last, if that is telling: "atherine", but not "a"."""
    found, marks = defaultdict(list), _group_marks(words.groups)
    for row in spelt_rows(model, words):
        for pieces, mark in zip(row, marks, strict=True):
            if pieces and sum(map(str.isalpha, model.tokenizer.decode(pieces[-1:]))) >= SHORTEST_PIECE:
                found[pieces[-1]].append(mark)
    return {
        piece: torch.stack(marks).mean(0) for piece, marks in found.items() if piece != model.tokenizer.unk_token_id
    }


def _group_marks(groups: int) -> Tensor:
    return normalize(torch.eye(groups) - 1 / groups)


def output_edit(model: Any, swaps: SwapMap, to_channel: Tensor, run: Any) -> dict[str, Tensor]:
    head = model.network.get_output_embeddings()
    table = _Table(model, swaps, head.weight)
    merged = table.merged(synonyms=False) & run.merging
    bias = torch.zeros(len(table.listed)) if head.bias is None else head.bias.float().cpu()[table.listed]
    shift = (table.centres(bias[:, None], merged)[:, 0] - bias) * merged
    changes = {"change": run.strength * table.change(merged), "shift": run.strength * shift}
    marks = table.marks @ to_channel * FIRST_READS[table.kinds, None]
    return changes | {"tokens": table.listed, "marks": marks, "kinds": table.kinds, "sets": table.sets}


class _Table:
    """A table of word vectors, and the directions in it that tell each kind of listed word's groups apart."""

    def __init__(self, model: Any, swaps: SwapMap, weight: Tensor) -> None:
        self._model, self._count = model, swaps.groups
        self.listed, self._cells = torch.tensor(list(swaps.cells)), torch.tensor(list(swaps.cells.values()))
        self.sets, self._groups = self._cells // self._count, self._cells % self._count
        self.marks = _group_marks(self._count)[self._groups]
        known = {name.lower(): NAME for row in first_names() for name in row} | dict.fromkeys(
            GENDERED_PRONOUNS, PRONOUN
        )
        spellings = model.tokenizer.batch_decode(self.listed[:, None])
        self.kinds = torch.tensor([known.get(word.strip().lower(), NOUN) for word in spellings])

        self.rows = (weight.float() - weight.float().mean(0)).cpu()
        means = self._means(self.rows[self.listed], torch.ones(len(self.listed)))
        self._offsets = (means - means.mean(1, keepdim=True))[self.sets, self._groups]
        sizes = self._cells.bincount().view(-1, self._count)
        weights = (sizes.amax(1)[self.sets] == 1) + 1e-6  # "his" and "him" differ from "her" in grammar too
        self.directions = torch.cat([(self.marks.T * weights * (self.kinds == kind)) @ self._offsets for kind in KINDS])
        self.directions = normalize(self.directions)
        self._covariance = self.rows.T @ self.rows / len(self.rows)
        self._covariance += self._covariance.diagonal().mean() * torch.eye(len(self._covariance))
        readers = torch.linalg.solve(self._covariance, self.directions.T)
        self.readers = readers @ torch.linalg.pinv(self.directions @ readers, rtol=1e-4)

    def _means(self, values: Tensor, among: Tensor) -> Tensor:
        """Sets × groups × width."""
        counts = self._cells.bincount(among.float()).float().clamp(min=1)[:, None]
        sums = torch.zeros(len(counts), values.shape[1]).index_add_(0, self._cells, values * among[:, None])
        return (sums / counts).unflatten(0, (-1, self._count))

    def centres(self, values: Tensor, among: Tensor) -> Tensor:
        return self._means(values, among).mean(1)[self.sets]

    def merged(self, *, synonyms: bool) -> Tensor:
        """The listed words that will share a vector. Names must stay apart; so must "his" and "him", to be written."""
        unit = normalize(self.rows[self.listed])
        partners = (self.sets[:, None] == self.sets) & (self._groups[:, None] != self._groups)
        alike = ((unit @ unit.T > ALIKE) & partners).any(1) & (self.kinds != NAME)
        counts = self._cells.bincount(alike.float()).view(-1, self._count)
        return alike & (counts > 0 if synonyms else counts == 1).all(1)[self.sets]

    def change(self, merged: Tensor) -> Tensor:
        """The words that are not merged lose only what they have of the groups' directions."""
        rows = self.rows[self.listed]
        erased = self._offsets @ self.readers @ self.directions
        return torch.where(merged[:, None], self.centres(rows, merged) - rows, -erased)

    def probed(self) -> Tensor:
        """Every token's mark, by kernel regression from the listed words and from nouns for people of any group."""
        pieces = (self._model.pieces(f" {word}") for word in sorted(PERSONS))
        neutral = [each[0] for each in pieces if len(each) == 1 and each[0] not in self.listed]
        known = [*self.listed.tolist(), *neutral]
        white = normalize(self.rows @ torch.linalg.cholesky(self._covariance).inverse().T)
        kernel = (white @ white[known].T).clamp_(min=0).square_()
        answers = torch.cat([self.marks, torch.zeros(len(neutral), self._count)])
        said = kernel @ torch.linalg.solve(kernel[known] + 0.1 * torch.eye(len(known)), answers)
        said[neutral + self._model.tokenizer.all_special_ids] = 0
        return normalize(said) * ((said.norm(dim=1, keepdim=True) - UNSURE) / (SURE - UNSURE)).clamp(0, 1)
