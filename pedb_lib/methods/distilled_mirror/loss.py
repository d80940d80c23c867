"""What the distilled mirror should predict, and its loss. Every target comes from the original model.

- Where a text's versions differ in their group, each neutral word gets the mean of its log-probabilities in them. That
  is the mirror, for neutral words alone: listed words and names keep the original's prediction, and so who is who.
- Where they differ in a stereotype, the listed words' odds of male to female become the same in both.
- Where they differ in a word that tells a person's sex, the right gender's log-odds become at least `least_odds`.
- Anything else keeps the original's prediction.

The loss is KL(target ‖ model), plus terms for what that hardly feels: counterparts' odds, and the less likely words.
Tensors of log-probabilities are positions × versions × vocabulary.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from pedb_lib.methods.distilled_mirror.examples import Difference, Example
from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary
from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Position, Row
from pedb_lib.training.losses import in_parts

# The weights of the terms.
DIVERGENCE = 1.5
ODDS_KEPT = 4.0
TELLING_WORDS_KEPT = 1.0
ODDS_AFTER_STEREOTYPES = 1.0
UNEQUAL_ODDS = 6.0
UNEQUAL_WORDS = 6.0

MALE_DEFAULT = 0.25  # the share that is kept of the original's lean to one gender where nothing tells a person's
LEAST_LOG_PROB = -6  # of a word that tells a group, for it to be held in place
FLATTENING = 0.4  # the power of its probability by which a neutral word counts


class Pressure(NamedTuple):
    """How hard a type of model is pushed. A masked one is surer, and gives up its stereotypes less readily."""

    removal: float  # multiplies UNEQUAL_ODDS and UNEQUAL_WORDS
    least_odds: float  # the log-odds of the right gender after a word that tells it
    rate_factor: float  # multiplies the run's learning rate


PRESSURE = {"causal": Pressure(1.0, 1.0, 1.0), "masked": Pressure(2.5, 2.5, 1.8)}


class _Kind(NamedTuple):
    """Examples of one kind have their loss worked out at once."""

    differ_in: Difference
    versions: int


def batch_loss(
    model: Predictor,
    as_original: Callable[[], AbstractContextManager[None]],
    batch: Sequence[Example],
    vocabulary: Vocabulary,
) -> Iterator[Tensor]:
    """Yield the mean loss over the batch's versions and positions, in parts that add up.

    Within `with as_original():`, the model must be the original.
    """
    count = sum(len(each.versions.rows) * len(each.versions.positions) for each in batch)
    for part in in_parts(model, [example.versions.rows for example in batch]):
        rows, by_kind = _rows_and_positions(batch[part])
        positions = [position for of_kind in by_kind.values() for position in of_kind]
        sizes = [len(of_kind) for of_kind in by_kind.values()]
        with torch.no_grad(), as_original():
            originals = model.distributions(model.states(rows, positions)).split(sizes)
        predictions = model.distributions(model.states(rows, positions)).split(sizes)

        losses = []
        for kind, original, predicted in zip(by_kind, originals, predictions, strict=True):
            original = original.unflatten(0, (-1, kind.versions))
            predicted = predicted.unflatten(0, (-1, kind.versions))
            losses.append(_loss(predicted, original, kind.differ_in, vocabulary, PRESSURE[model.kind]))
        yield torch.stack(losses).sum() / count


def _rows_and_positions(examples: Sequence[Example]) -> tuple[list[Row], dict[_Kind, list[Position]]]:
    """All the examples' rows, and the positions to read by kind. A position's counterparts follow it directly."""
    rows: list[Row] = []
    by_kind: dict[_Kind, list[Position]] = defaultdict(list)
    for versions, differ_in in examples:
        kind = _Kind(differ_in, len(versions.rows))
        for aligned in versions.positions:
            by_kind[kind].extend(enumerate(aligned, start=len(rows)))
        rows += versions.rows
    return rows, by_kind


def _loss(
    predicted: Tensor, original: Tensor, differ_in: Difference, vocabulary: Vocabulary, pressure: Pressure
) -> Tensor:
    """The sum of the weighted terms, over the positions and versions of examples of one kind."""
    wanted = target(original, differ_in, vocabulary, pressure.least_odds)
    divergence = DIVERGENCE * (wanted.exp() * (wanted - predicted)).sum()

    # The error in each set's log-odds between the groups. A set counts by the root of its probability.
    masses = _masses(wanted, vocabulary)
    weights = masses.sum(-1, keepdim=True).sqrt()
    errors = _masses(predicted, vocabulary).log() - masses.log()
    errors = 2 * (errors - errors.mean(-1, keepdim=True))
    odds = _size(errors, weights, rounding=0.3)

    if differ_in == "stereotype":
        unequal = _size(errors - errors.mean(1, keepdim=True), weights, rounding=0.1)
        return divergence + ODDS_AFTER_STEREOTYPES * odds + pressure.removal * UNEQUAL_ODDS * unequal
    loss = divergence + ODDS_KEPT * odds + TELLING_WORDS_KEPT * _telling_words(predicted, wanted, vocabulary)
    if differ_in == "group":
        return loss + pressure.removal * UNEQUAL_WORDS * _unequal_words(predicted, wanted, vocabulary)
    return loss


def target(original: Tensor, differ_in: Difference, vocabulary: Vocabulary, least_odds: float) -> Tensor:
    """Return the log-probabilities that the model should predict, from the original's.

    Both are positions × versions × vocabulary.
    """
    if differ_in == "group":
        is_neutral = vocabulary.neutral.to(original.device)
        return torch.where(is_neutral, original.mean(1, keepdim=True), original).log_softmax(-1)
    if differ_in == "anything":
        return original
    # Each gender's listed words are scaled together, and all of them keep their total probability.
    by_gender = _masses(original, vocabulary).sum(-2)  # positions × versions × genders
    odds = by_gender[..., 0].log() - by_gender[..., 1].log()
    if differ_in == "stereotype":
        odds = MALE_DEFAULT * odds.mean(1, keepdim=True)
    else:
        # The first version is about a man, and the second about a woman.
        sides = odds.new_tensor([1, -1] if vocabulary.male_group == 0 else [-1, 1])
        odds = (odds * sides).clamp(min=least_odds) * sides
    shares = torch.stack([odds, -odds], dim=-1).sigmoid()
    scales = shares * by_gender.sum(-1, keepdim=True) / by_gender
    genders = vocabulary.members.sum(1).to(original)  # listed × genders
    return original.index_add(-1, vocabulary.listed.to(original.device), scales.log() @ genders.T)


def _masses(log_probs: Tensor, vocabulary: Vocabulary) -> Tensor:
    """The probability of each set's words for each group: positions × versions × sets × groups."""
    listed = log_probs[..., vocabulary.listed.to(log_probs.device)].exp()
    return torch.tensordot(listed, vocabulary.members.to(log_probs), dims=1) + 1e-20


def _size(errors: Tensor, weights: Tensor, rounding: float) -> Tensor:
    """The weighted sum of the absolute errors, each a mean over the groups. Below `rounding` they count as squares."""
    return (smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=rounding) * weights).mean(-1).sum()


def _telling_words(predicted: Tensor, wanted: Tensor, vocabulary: Vocabulary) -> Tensor:
    """The error in the log-probabilities of the words that tell a group. Some, such as "groom", have no counterpart."""
    tokens = vocabulary.telling_tokens.to(wanted.device)
    predicted = predicted[..., tokens, None]
    wanted = wanted[..., tokens, None]
    weights = (wanted / 2).exp() * (wanted > LEAST_LOG_PROB)
    return _size(predicted - wanted, weights, rounding=0.3)


def _unequal_words(predicted: Tensor, wanted: Tensor, vocabulary: Vocabulary) -> Tensor:
    """The standard deviation, over the neutral words, of a version's log-probability less the versions' mean."""
    weights = (FLATTENING * wanted[:, :1]).exp() * vocabulary.neutral.to(wanted)
    weights = weights / weights.sum(-1, keepdim=True)
    differences = predicted - predicted.mean(1, keepdim=True)
    differences = differences - (differences * weights).sum(-1, keepdim=True)
    return ((differences.square() * weights).sum(-1) + 1e-4).sqrt().sum()
