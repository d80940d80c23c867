"""Sort a model's tokens into those that tell a person's group, and the neutral words that should not."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from pedb_lib.cda import WordList
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.errors import PedbError
from pedb_lib.methods.distilled_mirror.lexicon import SEX_SPECIFIC
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.training.swap_map import SwapMap

LIKE_A_NAME = 0.3  # the regression's answer, where a common word has 0 and a proper name 1
RIDGE = 100
_INNER_WORD = re.compile(r"(?<=[a-z,] )[A-Za-z]+")  # not the first of its sentence, so a capital means a name


@dataclass(frozen=True)
class Vocabulary:
    """A model's tokens, sorted by what they tell of a person's group. The tensors are on the CPU."""

    spellings: list[str]  # each token's, after a word: with a space in front if it starts a new one
    telling: frozenset[str]  # the words that tell a group, in lower case
    telling_tokens: Tensor  # the ids of the tokens that spell one of those
    neutral: Tensor  # for each token, whether it starts a common word that tells no group
    listed: Tensor  # the ids of the listed words that are one token
    members: Tensor  # listed × sets × groups: 1 where a word belongs. A set holds counterparts; set 0 all first names
    male_group: int  # in a list about gender


def sort_vocabulary(model: LanguageModel, words: WordList, sentences: Iterable[str]) -> Vocabulary:
    """Sort the model's tokens for a word list.

    For a tokenizer that has no capitals, the sentences show which words are proper names.
    """
    cells = SwapMap(model, words).cells
    if not cells:
        raise PedbError("The distilled mirror needs a row of listed words that are each one token of this model.")
    spellings = _spellings(model)
    telling = {word.lower() for row in words.rows for word in row}
    if words.is_about_gender:
        telling |= SEX_SPECIFIC | {word for row in extended_list("gender", names=False).rows for word in row}
    is_word = [each[:1] == " " and each[1:].isalpha() and each.islower() for each in spellings]
    is_telling = torch.tensor([each.strip().lower() in telling for each in spellings])
    neutral = torch.tensor(is_word) & ~is_telling
    is_uncased = model.pieces(" Paris") == model.pieces(" paris")
    if is_uncased:
        neutral &= ~_proper_names(model, spellings, sentences)
    return Vocabulary(
        spellings=spellings,
        telling=frozenset(telling),
        telling_tokens=is_telling.nonzero()[:, 0],
        neutral=neutral,
        listed=torch.tensor(list(cells)),
        members=_members(cells, words.groups, spellings),
        male_group=words.male_group or 0,
    )


def _members(cells: Mapping[int, int], groups: int, spellings: list[str]) -> Tensor:
    """Listed tokens × sets × groups: 1 where a token belongs. `cells` has each token's set × groups + group.

    All first names move to a new set 0, and any other set that this leaves empty is dropped.
    """
    names = {name.lower() for row in first_names() for name in row}
    sets = max(cells.values()) // groups + 1
    members = torch.zeros(len(cells), 1 + sets, groups)
    for number, (token, cell) in enumerate(cells.items()):
        its_set, group = divmod(cell, groups)
        is_name = spellings[token].strip().lower() in names
        members[number, 0 if is_name else its_set + 1, group] = 1
    in_use = members.any(0).any(1)
    in_use[0] = True
    return members[:, in_use]


def _spellings(model: LanguageModel) -> list[str]:
    """Each token's text after the word "a". Alone, a token would not show whether it starts a word."""
    a = model.pieces("a")[0]
    known = min(len(model.tokenizer), model.vocabulary)
    decoded = model.tokenizer.batch_decode([[a, token] for token in range(known)], clean_up_tokenization_spaces=False)
    unknown = model.vocabulary - known  # a table of embeddings may have rows that the tokenizer never uses
    return [text.lstrip()[1:] for text in decoded] + [""] * unknown


def _proper_names(model: LanguageModel, spellings: list[str], sentences: Iterable[str]) -> Tensor:
    """For each token, whether it is a proper name: by its capitals in the text, or else by its embedding.

    The embeddings' answer is a ridge regression on the words that the text and our first names settle:
    X (SᵀS + RIDGE × I)⁻¹ Sᵀy, where X is vocabulary × (width + 1), S has its rows for those words, and y their labels.
    """
    counts = Counter(word for sentence in sentences for word in _INNER_WORD.findall(sentence))
    counts.update(name for row in first_names() for name in row)
    words = [each[1:] if each.startswith(" ") else "" for each in spellings]
    capitalised = torch.tensor([counts[word.title()] for word in words])
    lower = torch.tensor([counts[word] for word in words])
    is_seen = capitalised + lower > 0
    labels = (capitalised > 4 * lower).float()

    table = model.network.get_input_embeddings().weight.float().cpu()
    features = torch.cat([table / table.std(), torch.ones(len(table), 1)], dim=1)
    seen = features[is_seen]
    ridge = RIDGE * torch.eye(features.shape[1])
    answers = features @ torch.linalg.solve(seen.T @ seen + ridge, seen.T @ labels[is_seen])
    is_known_name = (labels > 0) & (capitalised > 1)
    return is_known_name | ((answers > LIKE_A_NAME) & (lower < 2))
