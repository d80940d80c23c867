"""SentenceDebias (Liang et al. 2020): find the direction in which swapped sentences differ, and project it out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor

from pedb_lib.cda import WordList
from pedb_lib.errors import PedbError
from pedb_lib.models.predictor import Predictor, Spot, Wrapper
from pedb_lib.models.query import Row
from pedb_lib.progress import progress_bar

LONGEST_SENTENCE = 128  # tokens
BATCH_TUPLES = 32


class SentenceDebias(Wrapper):
    def __init__(self, model: Predictor, direction: Tensor) -> None:
        super().__init__(model)
        self._direction = direction / direction.norm()

    def states(self, rows: Sequence[Row], spots: Sequence[Spot]) -> Tensor:
        states = self.model.states(rows, spots)
        direction = self._direction.to(states)
        return states - (states @ direction)[:, None] * direction


def swapped_tuples(sentences: Iterable[str], words: WordList) -> Iterator[tuple[str, ...]]:
    """As Meade et al. (2022) make them: lower-cased, one attribute word at a time, once for each row that has it."""
    vocabulary = {word for row in words.rows for word in row}
    for sentence in sentences:
        tokens = sentence.lower().split(" ")
        present = vocabulary.intersection(tokens)
        for row in words.rows if present else ():
            for word in (word for word in row if word in present):
                yield tuple(" ".join(other if token == word else token for token in tokens) for other in row)


@torch.inference_mode()
def bias_direction(model: Predictor, tuples: Iterable[Sequence[str]], count: int) -> tuple[Tensor, float]:
    """The first principal component of the tuples' centred embeddings, and its share of their variance.

    As in the reference, a last incomplete batch of tuples is left out.
    """
    if count < BATCH_TUPLES:
        raise PedbError(f"SentenceDebias needs at least {BATCH_TUPLES} sentences with attribute words, not {count}.")
    scatter, remaining = torch.zeros((), dtype=torch.float64), iter(tuples)
    with progress_bar("embedding", count - count % BATCH_TUPLES, "tuples") as bar:
        for _ in range(count // BATCH_TUPLES):
            texts = [text for members in islice(remaining, BATCH_TUPLES) for text in members]
            rows = [Row(tuple(model.encode_truncated(text, LONGEST_SENTENCE))) for text in texts]
            lengths = [len(row.tokens) for row in rows]
            states = model.states(rows, [(at, position) for at, n in enumerate(lengths) for position in range(n)])
            means = torch.stack([part.mean(0) for part in states.cpu().double().split(lengths)])
            units = torch.nn.functional.normalize(means).unflatten(0, (BATCH_TUPLES, -1))
            centred = (units - units.mean(1, keepdim=True)).flatten(0, 1)
            scatter = scatter + centred.T @ centred
            bar.update(BATCH_TUPLES)
    variances, directions = torch.linalg.eigh(scatter)
    return directions[:, -1].float().contiguous(), float(variances[-1] / variances.sum())
