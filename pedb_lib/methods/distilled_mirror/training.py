"""Work out where the distilled mirror's edits start from, draw its examples, and say how to train on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.methods.distilled_mirror.edits import Edits, starting_point, word_tables
from pedb_lib.methods.distilled_mirror.examples import Example, draw_examples, has_tested_name
from pedb_lib.methods.distilled_mirror.loss import PRESSURE, batch_loss
from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary, sort_vocabulary
from pedb_lib.models.kernels import fast_products
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson

USUAL_BUDGET = 40_000  # tokens in an epoch, for a run that sets none


class Prepared(NamedTuple):
    """What `prepare` keeps for `lesson`."""

    vocabulary: Vocabulary
    examples: list[Example]


def prepare(context: Context[LanguageModel], held_out: float) -> None:
    """Keep the examples, and the tensors from which the edits start, in `context.fitted`.

    It reads the corpus, less the share `held_out`, and less any sentence that has a name from our benchmarks.
    """
    model = context.model
    words = context.words
    matcher = EnglishMatcher(words)

    def is_for_training(sentence: str) -> bool:
        return not has_tested_name(sentence) and not holds_out(matcher, sentence, held_out)

    sentences = context.keep([each] for each in context.corpus().sentences() if is_for_training(each))
    vocabulary = sort_vocabulary(model, words, (sentence for (sentence,) in sentences))
    budget = context.settings.token_budget or USUAL_BUDGET
    with fast_products():
        examples = draw_examples(model, words, sentences, vocabulary, budget, context.settings.seed)
    context.fitted["prepared"] = Prepared(vocabulary, examples)
    # For other groups the closed form would erase facts, such as what is spoken in Moscow.
    step = 1 if words.is_about_gender else 0
    for table, layers in word_tables(model.network).items():
        for part, value in starting_point(layers[0].weight, vocabulary, step).items():
            context.fitted[f"{table}.{part}"] = value


def lesson(context: Context[LanguageModel]) -> Lesson:
    """Return the training task, on the examples that `prepare` drew. `loss.py` states the loss."""
    prepared = context.fitted["prepared"]
    assert isinstance(prepared, Prepared)
    vocabulary, examples = prepared
    edits: Edits = context.model.network.edits

    def loss(numbers: np.ndarray, _generator: np.random.Generator) -> Iterator[Tensor]:
        batch = [examples[number] for number, _ in numbers]
        context.counts["tokens"] += sum(example.tokens for example in batch)
        return batch_loss(context.model, edits.switched_off, batch, vocabulary)

    sizes = np.ones(len(examples), dtype=np.int32)
    # Most examples have two versions, which dropout would make disagree by chance.
    return Lesson(
        sizes,
        lambda number: examples[number].tokens,
        loss,
        rows_each=2,
        dropout=False,
        rate_factor=PRESSURE[context.model.kind].rate_factor,
    )
