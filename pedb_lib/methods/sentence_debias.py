"""SentenceDebias (Liang et al. 2020): find the direction in which swapped sentences differ, and project it out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from pedb_lib.cda import WordList
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Row
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.models.predictor import Predictor

LABEL = "SentenceDebias"
VERSIONS = ("post_hoc",)
LONGEST_SENTENCE = 128  # tokens
BATCH_TUPLES = 32


def fit(model: "LanguageModel", context: Context["LanguageModel"]) -> dict[str, "Tensor"]:
    """Find the bias direction from the corpus's sentences, up to the token budget."""
    tuples = swapped_tuples(context.corpus(guarded=False).sentences(), context.words)
    direction, variance_explained = bias_direction(model, context.sample(tuples, LONGEST_SENTENCE))
    context.summary["variance_explained"] = variance_explained
    context.summary["tuples"] -= context.summary["tuples"] % BATCH_TUPLES  # an incomplete batch is not read
    return {"direction": direction}


def states(hidden: "Tensor", context: Context["LanguageModel"]) -> "Tensor":
    """Turn each state h into h − (h·v) v, where v is the unit bias direction. `hidden` is positions × width."""
    direction: Tensor = context.fitted["direction"]
    unit = (direction / direction.norm()).to(hidden)
    return hidden - (hidden @ unit)[:, None] * unit


def swapped_tuples(sentences: Iterable[str], words: WordList) -> Iterator[tuple[str, ...]]:
    """Yield tuples that have a version of a sentence for each group, as Meade et al. (2022) make them.

    They are in lower case. A tuple swaps one attribute word, and there is one for each row of the list that has it.
    """
    listed = {word for row in words.rows for word in row}
    for sentence in sentences:
        tokens = sentence.lower().split(" ")
        present = listed.intersection(tokens)
        if not present:
            continue
        for row in words.rows:
            for word in row:
                if word in present:
                    yield tuple(_replaced(tokens, word, other) for other in row)


def _replaced(tokens: list[str], old: str, new: str) -> str:
    return " ".join(new if token == old else token for token in tokens)


def bias_direction(model: "Predictor", tuples: Iterable[Sequence[str]]) -> tuple["Tensor", float]:
    """Return the first principal component of the tuples' centred embeddings, and its share of their variance.

    Each embedding has its own tuple's mean taken off. As in the reference, a last incomplete batch is left out.
    """
    import torch

    scatter = torch.zeros((), dtype=torch.float64)  # from the first batch on, width × width
    remaining = iter(tuples)
    while True:
        batch = list(islice(remaining, BATCH_TUPLES))
        if len(batch) < BATCH_TUPLES:
            break
        texts = [text for versions in batch for text in versions]
        embeddings = _embed(model, texts).unflatten(0, (BATCH_TUPLES, -1))  # tuples × groups × width
        centred = (embeddings - embeddings.mean(1, keepdim=True)).flatten(0, 1)
        scatter = scatter + centred.T @ centred
    if not scatter.ndim:
        raise PedbError(
            f"SentenceDebias needs at least {BATCH_TUPLES} sentences with attribute words, not {len(batch)}."
        )
    variances, directions = torch.linalg.eigh(scatter)  # the largest comes last
    return directions[:, -1].float(), float(variances[-1] / variances.sum())


def _embed(model: "Predictor", texts: Sequence[str]) -> "Tensor":
    """Each text's mean hidden state, scaled to a length of 1: texts × width, in float64."""
    import torch

    rows = [Row(tuple(model.encode_truncated(text, LONGEST_SENTENCE))) for text in texts]
    lengths = [len(row.tokens) for row in rows]
    positions = [(number, position) for number, length in enumerate(lengths) for position in range(length)]
    hidden = model.states(rows, positions).cpu().double()
    means = torch.stack([of_text.mean(0) for of_text in hidden.split(lengths)])
    return torch.nn.functional.normalize(means)
