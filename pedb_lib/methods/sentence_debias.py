"""SentenceDebias (Liang et al. 2020): find the direction in which swapped sentences differ, and project it out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pedb_lib.cda import WordList
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Row

LABEL = "SentenceDebias"
VERSIONS = ("post_hoc",)
LONGEST_SENTENCE = 128  # tokens
BATCH_TUPLES = 32


def fit(model: Any, context: Any) -> dict[str, Any]:
    tuples = swapped_tuples(context.corpus(guarded=False).sentences(), context.words)
    direction, context.summary["variance_explained"] = bias_direction(model, context.sample(tuples, LONGEST_SENTENCE))
    context.summary["tuples"] -= context.summary["tuples"] % BATCH_TUPLES
    return {"direction": direction}


def states(hidden: Any, context: Any) -> Any:
    direction = context.fitted["direction"]
    unit = (direction / direction.norm()).to(hidden)
    return hidden - (hidden @ unit)[:, None] * unit


def swapped_tuples(sentences: Iterable[str], words: WordList) -> Iterator[tuple[str, ...]]:
    """As Meade et al. (2022) make them: lower-cased, one attribute word at a time, once for each row that has it."""
    vocabulary = {word for row in words.rows for word in row}
    for sentence in sentences:
        tokens = sentence.lower().split(" ")
        present = vocabulary.intersection(tokens)
        for row in words.rows if present else ():
            for word in (word for word in row if word in present):
                yield tuple(" ".join(other if token == word else token for token in tokens) for other in row)


def bias_direction(model: Any, tuples: Iterable[Sequence[str]]) -> tuple[Any, float]:
    """The first principal component of the tuples' centred embeddings, and its share of their variance.

    As in the reference, a last incomplete batch of tuples is left out.
    """
    import torch

    scatter, remaining = torch.zeros((), dtype=torch.float64), iter(tuples)
    while len(batch := list(islice(remaining, BATCH_TUPLES))) == BATCH_TUPLES:
        rows = [Row(tuple(model.encode_truncated(text, LONGEST_SENTENCE))) for members in batch for text in members]
        lengths = [len(row.tokens) for row in rows]
        hidden = model.states(rows, [(at, position) for at, n in enumerate(lengths) for position in range(n)])
        means = torch.stack([part.mean(0) for part in hidden.cpu().double().split(lengths)])
        units = torch.nn.functional.normalize(means).unflatten(0, (BATCH_TUPLES, -1))
        centred = (units - units.mean(1, keepdim=True)).flatten(0, 1)
        scatter = scatter + centred.T @ centred
    if not scatter.ndim:
        raise PedbError(
            f"SentenceDebias needs at least {BATCH_TUPLES} sentences with attribute words, not {len(batch)}."
        )
    variances, directions = torch.linalg.eigh(scatter)
    return directions[:, -1].float(), float(variances[-1] / variances.sum())
