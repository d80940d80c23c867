"""What a swap of attribute words does to a distribution over the vocabulary."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from pedb_lib.cda import WordList
from pedb_lib.models.predictor import Predictor

TINY = 1e-30  # keeps a probability from being zero, before a division or a logarithm


class _Word(NamedTuple):
    """A listed word of one token, and the number of its group."""

    token: int
    group: int


class SwapMap:
    """A word list in a model's tokens, by which the predictions for a text and its counterfactuals can be averaged.

    Rows of the list that share a word form one set, in which each group's words move together: "his" and "him" against
    "her". The words of one set and one group are a cell.

    Attributes:
        groups: The number of groups, which is the number of words in a row of the list.
        cells: For each token that is swapped, the number of its cell, which is set × groups + group.
        exempt: The listed tokens for which every version keeps its own probability. One position cannot show the
            probability of a word of several tokens, so in a row with such a word, the first token of each is exempt.
    """

    def __init__(self, model: Predictor, words: WordList) -> None:
        self.groups = words.groups
        rows = list(spelt_rows(model, words))
        sets = _linked_sets(rows)
        self._sets = len(sets)
        self.cells: dict[int, int] = {}
        for number, members in enumerate(sets):
            for word in sorted(members):
                self.cells[word.token] = number * self.groups + word.group
        first_tokens: set[int] = set()
        for row in rows:
            first_tokens.update(pieces[0] for pieces in row if pieces)
        self.exempt = sorted(first_tokens - self.cells.keys())

    def average(self, probs: Tensor, shifts: Sequence[int]) -> Tensor:
        """Return, for each version of a text, the mean of all versions' distributions, mapped into its own groups.

        `probs` and the result are versions × positions × vocabulary. `shifts` says for each version by how many groups
        its words have moved on. Before the result is scaled to add up to 1, a token gets:

        - if it is unlisted, its mean probability over the versions;
        - if it is in a cell, the mean over the versions of the corresponding cell's probability, times the token's
          share of its cell in this version;
        - if it is exempt, its probability in this version.
        """
        tokens = _indices(self.cells, probs.device)
        cells = _indices(self.cells.values(), probs.device)
        exempt = _indices(self.exempt, probs.device)

        listed = probs[..., tokens] + TINY
        masses = listed.new_zeros(*probs.shape[:2], self._sets * self.groups).index_add(-1, cells, listed)
        mean_masses = _mean_across_swaps(masses.unflatten(-1, (self._sets, self.groups)), shifts).flatten(-2)

        averages = probs.mean(0).repeat(len(shifts), 1, 1)
        averages[..., tokens] = mean_masses[..., cells] * (listed / masses[..., cells])
        averages[..., exempt] = probs[..., exempt]
        return averages.div_(averages.sum(-1, keepdim=True))


def spelt_rows(model: Predictor, words: WordList) -> Iterator[list[list[int]]]:
    """Yield each row of the word list in four spellings, as each word's tokens. An unknown word has no tokens.

    After a space, a word is spelt as listed, in lower case and with a capital. Without a space it has only a capital,
    since a bare "son" is the end of "Johnson".
    """
    for row in words.rows:
        without_stops = [word.rstrip(".") or word for word in row]
        for space, case in ((" ", str), (" ", str.lower), (" ", str.title), ("", str.title)):
            spelt = [model.pieces(space + case(word)) for word in without_stops]
            yield [[] if model.tokenizer.unk_token_id in pieces else pieces for pieces in spelt]


def _linked_sets(rows: Iterable[list[list[int]]]) -> list[set[_Word]]:
    """Take the rows in which every word is one token, and merge those that share a token into sets."""
    sets: list[set[_Word]] = []
    for row in rows:
        if any(len(pieces) != 1 for pieces in row):
            continue
        members = {_Word(pieces[0], group) for group, pieces in enumerate(row)}
        tokens = _tokens(members)
        linked = [other for other in sets if tokens & _tokens(other)]
        sets = [other for other in sets if other not in linked]
        sets.append(members.union(*linked))
    # A token that is in two groups has no one image under the swap, so its set is left out.
    return [members for members in sets if len(_tokens(members)) == len(members)]


def _tokens(words: set[_Word]) -> set[int]:
    return {word.token for word in words}


def _mean_across_swaps(masses: Tensor, shifts: Sequence[int]) -> Tensor:
    """Undo each version's shift, take the mean of the versions, and shift that as each version is shifted.

    `masses` and the result are versions × positions × sets × groups.
    """
    unshifted = [own.roll(-shift, -1) for own, shift in zip(masses, shifts, strict=True)]
    mean = torch.stack(unshifted).mean(0)
    return torch.stack([mean.roll(shift, -1) for shift in shifts])


def _indices(numbers: Iterable[int], device: torch.device) -> Tensor:
    return torch.tensor(list(numbers), dtype=torch.long, device=device)
