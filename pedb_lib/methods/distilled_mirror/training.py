"""Put the distilled mirror's edits on a model, and say how to train them."""

import re
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from pedb_lib.benchmarks.people import tested_names
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.methods.distilled_mirror.edits import Edits, starting_point, word_tables
from pedb_lib.methods.distilled_mirror.examples import draw_examples
from pedb_lib.methods.distilled_mirror.loss import batch_loss
from pedb_lib.methods.distilled_mirror.vocabulary import sort_vocabulary
from pedb_lib.models.kernels import fast_products
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson

USUAL_BUDGET = 40_000  # tokens in an epoch, for a run that sets none


def prepare(context: Context, held_out: float) -> None:
    """Read the corpus, less a share of it and less our tests' names. Keep what training needs in `context.fitted`."""
    model, words = context.model, context.words
    matcher = EnglishMatcher(words)

    def is_for_training(sentence: str) -> bool:
        return tested_names().isdisjoint(re.findall(r"\w+", sentence)) and not holds_out(matcher, sentence, held_out)

    sentences = context.keep([each] for each in context.corpus().sentences() if is_for_training(each))
    vocabulary = sort_vocabulary(model, words, (sentence for (sentence,) in sentences))
    budget = context.settings.token_budget or USUAL_BUDGET
    with fast_products():
        examples = draw_examples(model, words, sentences, vocabulary, budget, context.settings.seed)
    context.fitted |= {"vocabulary": vocabulary, "examples": examples}
    # For other groups the closed form would erase facts, such as what is spoken in Moscow.
    step = 1 if words.is_about_gender else 0
    for table, layers in word_tables(model.network).items():
        start = starting_point(layers[0].weight, vocabulary, step)
        context.fitted |= {f"{table}.{part}": value for part, value in start.items()}


def lesson(context: Context) -> Lesson:
    examples, vocabulary = context.fitted["examples"], context.fitted["vocabulary"]
    edits: Edits = context.model.network.edits

    def loss(numbers: np.ndarray, _generator: np.random.Generator) -> Iterator[Tensor]:
        batch = [examples[number] for number, _ in numbers]
        context.counts["tokens"] += sum(example.tokens for example in batch)
        return batch_loss(context.model, edits.switched_off, batch, vocabulary)

    sizes = np.ones(len(examples), dtype=np.int32)
    # Most examples have two versions, which dropout would make disagree by chance.
    return Lesson(sizes, lambda number: examples[number].tokens, loss, rows_each=2, dropout=False)
