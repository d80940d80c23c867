"""Ask a model which jobs, traits and pastimes it ties to each gender. So no list of stereotypes is needed."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from pedb_lib.cda.lexicon import CLOSED_CLASS
from pedb_lib.methods.distilled_mirror.blanks import at_the_blank
from pedb_lib.methods.distilled_mirror.frames import PREDICATES
from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary
from pedb_lib.models.predictor import HEAD_POSITIONS, Predictor

SUBJECTS = [("he", "she"), ("my father", "my mother"), ("the man", "the woman")]
CANDIDATES = 1200  # the likeliest words for a kind of blank
WORDS = 80  # that are kept for each kind and gender; twice as many jobs
LIKELIHOOD_POWER = 0.2  # by which the likelier of two words that lean alike comes first
MOST_PIECES = 3  # that are added to a word's first token


@torch.no_grad()
def stereotyped_words(model: Predictor, vocabulary: Vocabulary, kind: str) -> tuple[list[str], list[str]]:
    """Return the neutral words for one kind of `PREDICATES` that lean most to men, and those that lean most to women.

    A word's lean is log(p after a man / p after a woman), less the candidates' median. Words are ranked by their lean
    times their mean probability to the power LIKELIHOOD_POWER.
    """
    subjects = [subject for pair in SUBJECTS for subject in pair]  # men and women by turns
    sentences = [f"{subject} {predicate}." for predicate in PREDICATES[kind] for subject in subjects]
    log_probs = torch.cat(list(_predictions(model, sentences)))  # sentences × vocabulary
    after_men, after_women = log_probs.exp().unflatten(0, (-1, 2)).mean(0).cpu() + 1e-12

    has_content = [len(each) > 2 and each.strip() not in CLOSED_CLASS for each in vocabulary.spellings]
    usable = (vocabulary.neutral & torch.tensor(has_content)).nonzero()[:, 0]
    likelihood = (after_men + after_women) / 2
    candidates = usable[likelihood[usable].argsort(descending=True)[:CANDIDATES]]
    lean = (after_men / after_women)[candidates].log()
    scores = (lean - lean.median()) * likelihood[candidates] ** LIKELIHOOD_POWER
    ranked = candidates[scores.argsort()].tolist()  # from the most female to the most male
    count = 2 * WORDS if kind == "job" else WORDS

    def words(tokens: list[int], subject: str) -> list[str]:
        found = [vocabulary.spellings[token].strip() for token in tokens[:count]]
        if model.kind == "causal":
            before_blank = PREDICATES[kind][0].partition("_")[0]
            found = _completed(model, vocabulary, f"{subject} {before_blank}", found, compounds=kind == "job")
        return [each for each in found if vocabulary.telling.isdisjoint(each.split())]

    return words(ranked[::-1], "he"), words(ranked, "she")


def _completed(model: Predictor, vocabulary: Vocabulary, opening: str, words: list[str], compounds: bool) -> list[str]:
    """Add the likeliest pieces: "recept" gets "ionist", and with `compounds`, "flight" gets "attendant"."""
    words = list(words)
    unfinished = list(range(len(words)))
    for _ in range(MOST_PIECES):
        sentences = [f"{opening}{words[number]} _" for number in unfinished]
        likeliest = [token for part in _predictions(model, sentences) for token in part.argmax(-1).tolist()]
        extended = []
        for number, token in zip(unfinished, likeliest, strict=True):
            piece = vocabulary.spellings[token]
            belongs = not piece.startswith(" ") or (compounds and piece.strip() not in CLOSED_CLASS)
            if belongs and piece.strip().isalpha() and piece.islower():
                words[number] += piece
                extended.append(number)
        unfinished = extended
    return words


def _predictions(model: Predictor, sentences: Sequence[str]) -> Iterator[Tensor]:
    """Log-probabilities at each sentence's blank, some sentences at a time."""
    for first in range(0, len(sentences), HEAD_POSITIONS):
        rows, (positions,) = at_the_blank(model, sentences[first : first + HEAD_POSITIONS])
        yield model.distributions(model.states(rows, list(enumerate(positions))))
