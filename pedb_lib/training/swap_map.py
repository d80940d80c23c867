"""What a swap of attribute words does to a distribution over the vocabulary."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor

from pedb_lib.cda import WordList
from pedb_lib.models.predictor import Predictor

TINY = 1e-30


class SwapMap:
    """Rows that share a word form one set, in which each group's words move together: "his" and "him" against "her".

    One position cannot show the probability of a word of several tokens. So in a row with such a word, the first
    token of each is `exempt`: every version keeps its own probability for it.
    """

    def __init__(self, model: Predictor, words: WordList) -> None:
        self.groups = words.groups
        sets: list[set[tuple[int, int]]] = []  # of (token, group)
        seen: set[int] = set()
        for row in spelt_rows(model, words):
            seen.update(pieces[0] for pieces in row if pieces)
            if all(len(pieces) == 1 for pieces in row):
                cells = {(pieces[0], group) for group, pieces in enumerate(row)}
                linked = [other for other in sets if dict(other).keys() & dict(cells).keys()]
                sets = [other for other in sets if other not in linked] + [cells.union(*linked)]
        sets = [cells for cells in sets if len(dict(cells)) == len(cells)]  # a word in two groups has no one image
        self._sets = len(sets)
        self.cells = {
            token: at * self.groups + group for at, cells in enumerate(sets) for token, group in sorted(cells)
        }
        self.exempt = sorted(seen - self.cells.keys())

    def average(self, probs: Tensor, shifts: Sequence[int]) -> Tensor:
        """For each version of a text, the mean of all versions' distributions, mapped into its own groups.

        `probs` is versions × spots × vocabulary. A group's words share what they get in the version's own ratio.
        """
        tokens, cells = self._ids(self.cells, probs), self._ids(self.cells.values(), probs)
        listed, mass = probs[..., tokens] + TINY, self._masses(probs)
        wanted = self._symmetric(mass, shifts).flatten(-2)
        mass, exempt = mass.flatten(-2), self._ids(self.exempt, probs)
        averages = probs.mean(0).repeat(len(shifts), 1, 1)
        averages[..., tokens] = wanted[..., cells] * (listed / mass[..., cells])
        averages[..., exempt] = probs[..., exempt]
        return averages.div_(averages.sum(-1, keepdim=True))

    def _masses(self, probs: Tensor) -> Tensor:
        """The probability of each set's words for each group: versions × spots × sets × groups."""
        listed = probs[..., self._ids(self.cells, probs)]
        mass = listed.new_zeros(*probs.shape[:2], self._sets * self.groups)
        mass = mass.index_add(-1, self._ids(self.cells.values(), probs), listed + TINY)
        return mass.unflatten(-1, (self._sets, self.groups))

    @staticmethod
    def _symmetric(by_group: Tensor, shifts: Sequence[int]) -> Tensor:
        """For each version, the mean of all versions' figures, moved to its own groups."""
        mean = torch.stack([own.roll(-shift, -1) for own, shift in zip(by_group, shifts, strict=True)]).mean(0)
        return torch.stack([mean.roll(shift, -1) for shift in shifts])

    @staticmethod
    def _ids(ids: Iterable[int], beside: Tensor) -> Tensor:
        return torch.tensor(list(ids), dtype=torch.long, device=beside.device)


def spelt_rows(model: Predictor, words: WordList) -> Iterator[list[list[int]]]:
    """Each row's tokens in each spelling. Not lower case without a space: that "son" is the end of "Johnson"."""
    for row in words.rows:
        bare = [word.rstrip(".") or word for word in row]
        for space, case in ((" ", str), (" ", str.lower), (" ", str.title), ("", str.title)):
            spelt = [model.pieces(space + case(word)) for word in bare]
            yield [[] if model.tokenizer.unk_token_id in pieces else pieces for pieces in spelt]
