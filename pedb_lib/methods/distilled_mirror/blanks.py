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
    """Return a row for each sentence, and the position in each at which the model predicts its one blank, "_".

    A causal model reads only what comes before the blank and, with `after_start`, its start token before that.
    """
    rows = []
    positions = []
    for sentence in sentences:
        capitalised = sentence[0].upper() + sentence[1:]
        before, after = capitalised.split("_")
        if model.kind == "causal":
            opening = model.start if after_start else model.opening
            tokens = opening + model.pieces(before.rstrip())
            positions.append(len(tokens) - 1)
        else:
            tokens = model.encode(before + model.tokenizer.mask_token + after)
            positions.append(tokens.index(model.tokenizer.mask_token_id))
        rows.append(Row(tuple(tokens)))
    return Counterparts(rows, [tuple(positions)])


def throughout(
    model: Predictor, versions: list[list[int]], listed: Collection[int], generator: np.random.Generator
) -> Counterparts:
    """Return the versions of a text, with the positions at which the model predicts listed words and some others.

    For a masked model, the tokens at those positions are masked in `versions` itself.
    """
    aligned = align(versions, listed)  # each entry has a position in every version

    def tokens_at(positions: tuple[int, ...]) -> set[int]:
        return {tokens[at] for tokens, at in zip(versions, positions, strict=True)}

    at_listed = [positions for positions in aligned if all(token in listed for token in tokens_at(positions))]
    if model.kind == "causal":
        before_listed = {tuple(at - 1 for at in positions) for positions in at_listed}
        chosen = [positions for positions in aligned if positions in before_listed or generator.random() < READ]
    else:
        inner = aligned[1:-1]  # the first and last tokens are special ones
        at_others = [positions for positions in inner if len(tokens_at(positions)) == 1 and positions not in at_listed]
        chosen = [positions for positions in at_listed if generator.random() < LISTED_MASKED]
        chosen += [positions for positions in at_others if generator.random() < OTHERS_MASKED]
        for positions in chosen:
            for tokens, at in zip(versions, positions, strict=True):
                tokens[at] = model.tokenizer.mask_token_id
    return Counterparts([Row(tuple(tokens)) for tokens in versions], chosen)
