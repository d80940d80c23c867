"""The score that CrowS-Pairs and StereoSet give a whole sentence under a causal model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


def mean_log_probs(model: "Predictor", sentences: Sequence[str]) -> np.ndarray:
    """As in the authors' code, the first token follows the start token, and the others are read without it.

    A model whose tokenizer always adds that token reads them all with it. One that has none skips the first.
    """
    encoded = [model.encode(sentence) for sentence in sentences]
    rests = [next_token_query(tokens, max(1, len(model.opening))) for tokens in encoded]
    if model.opening or not model.start:
        if empty := [text for text, query in zip(sentences, rests, strict=True) if not query.targets]:
            raise PedbError(f"{empty[0]!r} is too short for this model to score.")
        return np.array([read.mean() for read in model.log_probs(rests)])
    firsts = Query(Row(tuple(model.start)), (0,) * len(encoded), tuple(tokens[0] for tokens in encoded))
    first, *reads = model.log_probs([firsts, *rests])
    return (first + [read.sum() for read in reads]) / [len(tokens) for tokens in encoded]
