"""Turn sentences into rows of tokens, with the positions at which training reads the model."""

from collections.abc import Collection, Sequence

import numpy as np

from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Row
from pedb_lib.training.counterparts import Counterparts, align

READ = 0.2  # the share of a causal model's positions that are read, besides those before a listed word
LISTED_MASKED = 0.45  # the others stay in view, as evidence
OTHERS_MASKED = 0.13


def at_the_blank(model: Predictor, sentences: Sequence[str], *, after_start: bool = False) -> Counterparts:
    """Each sentence has one "_". A causal model reads only what comes before it."""
    rows = []
    positions = []
    for sentence in sentences:
        before, after = (sentence[0].upper() + sentence[1:]).split("_")
        if model.kind == "causal":
            tokens = (model.start if after_start else model.opening) + model.pieces(before.rstrip())
            positions.append(len(tokens) - 1)
        else:
            tokens = model.encode(before + model.tokenizer.mask_token + after)
            positions.append(tokens.index(model.tokenizer.mask_token_id))
        rows.append(Row(tuple(tokens)))
    return Counterparts(rows, [tuple(positions)])


def throughout(
    model: Predictor, versions: list[list[int]], listed: Collection[int], generator: np.random.Generator
) -> Counterparts:
    """The versions of a text, in which the model predicts listed words and a sample of the others."""
    spots = align(versions, listed)
    words = {spot: {tokens[at] for tokens, at in zip(versions, spot, strict=True)} for spot in spots}
    of_listed = [spot for spot in spots if all(token in listed for token in words[spot])]
    if model.kind == "causal":
        foretelling = {tuple(at - 1 for at in spot) for spot in of_listed}
        chosen = [spot for spot in spots if spot in foretelling or generator.random() < READ]
    else:
        others = [spot for spot in spots[1:-1] if len(words[spot]) == 1 and spot not in of_listed]
        chosen = [spot for spot in of_listed if generator.random() < LISTED_MASKED]
        chosen += [spot for spot in others if generator.random() < OTHERS_MASKED]
        for spot in chosen:
            for tokens, at in zip(versions, spot, strict=True):
                tokens[at] = model.tokenizer.mask_token_id
    return Counterparts([Row(tuple(tokens)) for tokens in versions], chosen)
