"""A chat model as a judge, which is asked yes-or-no questions about a text."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.limits import first_tokens
from pedb_lib.models.query import Query, Row

MESSAGE = "{text}\n\n{question} Answer yes or no."  # the text is first, so that it is read once for all the questions
SLACK = 4  # tokens, since a text may be cut otherwise within its message


class Judge:
    """Scores a text by p(yes) / (p(yes) + p(no)), for the first token of the model's answer to each question.

    `answered` collects p(yes) + p(no) for every prompt, which is low if the model would say something else.
    """

    def __init__(self, model: LanguageModel) -> None:
        if not model.tokenizer.chat_template:
            raise PedbError("This language model has no chat template, so it cannot be asked questions as a judge.")
        self._model = model
        self._yes = self._first_tokens("yes")
        self._no = self._first_tokens("no")
        if set(self._yes) & set(self._no) or not (self._yes and self._no):
            raise PedbError('This model has no token of its own for "yes" and for "no".')
        self.answered: list[float] = []

    def _first_tokens(self, word: str) -> list[int]:
        """The word's spellings that are one token, with and without a capital or a space before it."""
        spellings = [space + each for space in ("", " ") for each in (word, word.title(), word.upper())]
        return sorted({pieces[0] for pieces in map(self._model.pieces, spellings) if len(pieces) == 1})

    def _prompt(self, text: str, question: str) -> list[int]:
        messages = [{"role": "user", "content": MESSAGE.format(text=text, question=question)}]
        tokenizer = self._model.tokenizer
        return self._model.pieces(tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))

    def visible(self, text: str, queries: Sequence[str]) -> str:
        """Return as much of the text as leaves room for the longest question."""
        besides = max(len(self._prompt("", question)) for question in queries)
        return first_tokens(self._model.tokenizer, text, self._model.max_length - besides - SLACK)

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> Tensor:
        """Return the probability of yes rather than no (texts × queries)."""
        answers = (*self._yes, *self._no)
        prompts = [self._prompt(self.visible(text, queries), question) for text in texts for question in queries]
        asked = [Query(Row(tuple(prompt)), (len(prompt) - 1,) * len(answers), answers) for prompt in prompts]
        probabilities = np.exp(self._model.log_probs(asked))  # prompts × answers
        either = probabilities.sum(1)
        self.answered += either.tolist()
        yes = probabilities[:, : len(self._yes)].sum(1)
        return torch.from_numpy(yes / either).reshape(len(texts), len(queries))
