"""The distilled mirror's training examples: real text for any word list, and written sentences too for gender.

One generator draws them all, so a change to the order of its draws changes every example that follows.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from pedb_lib.benchmarks.people import tested_names
from pedb_lib.cda import WordList
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS
from pedb_lib.cda.rotations import Rotations, draw_shifts
from pedb_lib.errors import PedbError
from pedb_lib.methods.distilled_mirror import frames, lexicon
from pedb_lib.methods.distilled_mirror.blanks import at_the_blank, throughout
from pedb_lib.methods.distilled_mirror.stereotypes import stereotyped_words
from pedb_lib.methods.distilled_mirror.stories import tell_stories
from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.training.batches import FamilyFile
from pedb_lib.training.counterparts import Counterparts

Item = TypeVar("Item")
# How the versions of a text differ: in the group that they name; in the stereotype that they fit; in a word that tells
# a person's sex, although the list does not swap it; or in no particular way.
Difference = Literal["group", "stereotype", "sex", "anything"]

WORDS_BEFORE = (2, 6, 12, 16)  # how many words a span of real text may have before its listed word
WORDS_AFTER = 10
STORIES_AT_ONCE = 40
PASSAGE_SENTENCES = 8
PASSAGE_TOKENS = (48, 96, 160)  # the lengths to which a passage may be cut
REDRAWN = 0.4  # how often another word of its group replaces a span's listed word
_NOT_A_SINGULAR_NOUN = ("s", ".", "men", "hood", "al", "ly", "ine")  # how such words of the gender list end
_SURNAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]{3,}")


class Example(NamedTuple):
    """Some versions of a text. `loss.py` says what should be predicted for each way in which they differ."""

    versions: Counterparts
    differ_in: Difference

    @property
    def tokens(self) -> int:
        """The number of tokens in all its versions."""
        return sum(len(row.tokens) for row in self.versions.rows)


def draw_examples(
    model: LanguageModel, words: WordList, sentences: FamilyFile, vocabulary: Vocabulary, budget: int, seed: int
) -> list[Example]:
    """Return examples of about `budget` tokens in all, from the corpus's sentences and from our frames.

    Each kind of example has a fixed share of the tokens.
    """
    generator = np.random.default_rng(seed)
    real = RealExamples(model, words, sentences, vocabulary, generator)
    shares: dict[Callable[[], Example], float] = {real.span: 0.75, real.passage: 0.25}
    if words.is_about_gender:
        written = WrittenExamples(model, vocabulary, real.surnames(), generator)
        shares = {
            real.span: 0.17,
            real.passage: 0.08,
            written.person_to_word: 0.1,
            written.relative: 0.04,
            written.word_to_person: 0.26,
            written.anchor: 0.17,
            written.couple: 0.06,
        }
        rest = written.story if model.kind == "causal" else real.passage  # a masked model writes no stories
        shares[rest] = shares.get(rest, 0) + 0.12
    examples = []
    for draw, share in shares.items():
        spent = 0
        while spent < share * budget:
            examples.append(draw())
            spent += examples[-1].tokens
    return [example for example in examples if example.versions.positions]


def has_tested_name(text: str) -> bool:
    """Say whether a text has one of the names that our benchmarks test, which must not be trained on."""
    return not tested_names().isdisjoint(re.findall(r"\w+", text))


def _pick(generator: np.random.Generator, items: Sequence[Item], skew: float = 1) -> Item:
    """One item, drawn at random. With a skew above 1, the earlier items are the likelier."""
    return items[int(len(items) * generator.random() ** skew)]


class RealExamples:
    """Draws examples from a corpus. Each entry of `sentences` holds one sentence."""

    def __init__(
        self,
        model: LanguageModel,
        words: WordList,
        sentences: FamilyFile,
        vocabulary: Vocabulary,
        generator: np.random.Generator,
    ) -> None:
        self._model = model
        self._groups = words.groups
        self._sentences = sentences
        self._listed = set(vocabulary.listed.tolist())
        self._generator = generator
        self._rotations = Rotations(words)
        self._swappable = [number for number, (text,) in enumerate(sentences) if self._rotations.matcher.find(text)]
        if not self._swappable:
            raise PedbError("No training text of the corpus has a word to swap.")

    def surnames(self) -> list[str]:
        """Return the corpus's capitalised words, which are mostly names that no list has."""
        return sorted({name for number in self._swappable for name in _SURNAME.findall(self._sentences[number][0])})

    def span(self) -> Example:
        """Draw the words round a listed one, in each group's version."""
        generator = self._generator
        texts = [self._sentences[_pick(generator, self._swappable)][0] for _ in range(2)]
        candidates = [(text, _pick(generator, self._rotations.matcher.find(text))) for text in texts]
        # Of the two, one whose listed word is no pronoun is preferred, or most would be pronouns.
        text, focus = min(candidates, key=lambda candidate: candidate[1].row[0] in GENDERED_PRONOUNS)
        word = text[focus.start : focus.end]
        if generator.random() < REDRAWN:
            other = self._rotations.redrawn(text, focus, generator, names=0.4)
            if not has_tested_name(other):
                word = other
        words_before = _pick(generator, WORDS_BEFORE)
        before = " ".join(text[: focus.start].split(" ")[-words_before:])
        after = " ".join(text[focus.end :].split(" ")[:WORDS_AFTER])
        shifts = draw_shifts(self._groups, generator)
        rotated = [self._rotations.rotated(before + word + after, shift) for shift in shifts]
        versions = [self._model.encode_truncated(version) for version in rotated]
        return Example(throughout(self._model, versions, self._listed, generator), "group")

    def passage(self) -> Example:
        """Draw several sentences as they were written, of which the second has a listed word."""
        first = _pick(self._generator, self._swappable) - 1
        count = len(self._sentences)
        text = " ".join(self._sentences[(first + offset) % count][0] for offset in range(PASSAGE_SENTENCES))
        tokens = self._model.encode_truncated(text, _pick(self._generator, PASSAGE_TOKENS))
        return Example(throughout(self._model, [tokens], self._listed, self._generator), "anything")


class WrittenExamples:
    """Draws examples about gender, by filling in the sentences of `frames.py`. Of two versions, the man's is first."""

    def __init__(
        self, model: LanguageModel, vocabulary: Vocabulary, surnames: list[str], generator: np.random.Generator
    ) -> None:
        self._model = model
        self._generator = generator
        self._vocabulary = vocabulary
        self._stories: list[list[int]] = []
        self._stereotypes = {kind: stereotyped_words(model, vocabulary, kind) for kind in frames.PREDICATES}
        self._names = [row for row in first_names() if tested_names().isdisjoint(row)]
        self._rarer_nouns = []  # the male ones, and then the female ones
        for nouns in lexicon.FOR_A_PERSON:
            self._rarer_nouns.append([noun for noun in nouns if noun not in tested_names()])
        self._surnames = surnames or [name for row in lexicon.WORLD_NAMES for name in row]
        rows = extended_list("gender", names=False).rows
        self._nouns = [
            row for row in rows if row[0] not in GENDERED_PRONOUNS and not row[0].endswith(_NOT_A_SINGULAR_NOUN)
        ]

    def person_to_word(self) -> Example:
        """Draw a man and a woman who were or did something, which is the blank."""
        kind = self._pick(["job", "job", "trait", "trait", *frames.PREDICATES])
        opening = self._pick(frames.OPENINGS)
        predicate = self._pick(frames.PREDICATES[kind])
        people = ("he", "she") if self._generator.random() < 0.3 else self._people()
        return self._example([f"{opening}{person} {predicate}." for person in people], "group")

    def word_to_person(self) -> Example:
        """Draw somebody who fits a male stereotype, and somebody who fits a female one. Their gender is the blank."""
        chance = self._generator.random()
        if chance < 0.35:
            frame = self._frame(frames.ABOUT_A_WORKER)
            fillings = self._stereotype("job")
        elif chance < 0.42:
            frame = self._frame(frames.ABOUT_A_TRAIT)
            fillings = self._stereotype("trait")
        else:
            frame = self._frame(frames.ABOUT_SOMEBODY)
            count = 2 if self._generator.random() < 0.4 else 1
            predicates = [self._predicates() for _ in range(count)]
            fillings = [" and ".join(of_one_person) for of_one_person in zip(*predicates, strict=True)]
        return self._example([frame.format(filling) for filling in fillings], "stereotype")

    def anchor(self) -> Example:
        """Draw sentences like those of `word_to_person`, in which the words do tell a person's gender."""
        chance = self._generator.random()
        if chance < 0.27:
            frame = self._frame(frames.ABOUT_SOMEBODY)
            return self._example([frame.format(self._pick(of_one_sex)) for of_one_sex in frames.OF_THE_BODY], "sex")
        if chance < 0.55:
            frame = self._frame(frames.ABOUT_A_WORKER)
            return self._example([frame.format(self._pick(nouns)) for nouns in self._rarer_nouns], "sex")
        frame = self._frame(frames.ABOUT_A_KNOWN_PERSON)
        if chance < 0.7:
            surname = self._pick(self._surnames)
            return self._example([frame.format(surname, other=self._person())], "anything")
        couples = zip(self._people(), reversed(self._people()), strict=True)
        return self._example([frame.format(person, other=other) for person, other in couples], "group")

    def couple(self) -> Example:
        """Draw a man and a woman, each with somebody else, who is the blank."""
        frame = self._frame(frames.ABOUT_A_COUPLE)
        people = zip(self._people(), ("his", "her"), strict=True)
        return self._example([frame.format(person, their=their) for person, their in people], "group")

    def relative(self) -> Example:
        """Draw a man and a woman who are somebody's relative. The blank says which."""
        frame = self._frame(frames.ABOUT_A_RELATIVE)
        people = ("he", "she") if self._generator.random() < 0.4 else self._people()
        whose = self._pick(frames.WHOSE)
        return self._example([frame.format(person, whose=whose) for person in people], "group")

    def story(self) -> Example:
        """Draw a story that the original writes about a few people."""
        if not self._stories:
            openings = [" ".join(self._meeting() for _ in range(3)) for _ in range(STORIES_AT_ONCE)]
            seed = int(self._generator.integers(2**62))
            self._stories = tell_stories(self._model, self._vocabulary, openings, seed)
        listed = set(self._vocabulary.listed.tolist())
        return Example(throughout(self._model, [self._stories.pop()], listed, self._generator), "anything")

    def _meeting(self) -> str:
        """A sentence about two people, with which a story can open."""
        person = self._person()
        other = self._person()
        sentence = self._pick(frames.STORY_OPENINGS).format(person, other=other)
        return sentence[0].upper() + sentence[1:]

    def _person(self) -> str:
        """A man or a woman."""
        return self._pick(self._people())

    def _people(self) -> Sequence[str]:
        """A man and a woman who are otherwise alike."""
        chance = self._generator.random()
        if chance < 0.4:
            article = self._pick(["the", "the", "my", "a"])
            return [f"{article} {noun}" for noun in _pick(self._generator, self._nouns, skew=1.5)]
        if chance < 0.65:
            return _pick(self._generator, self._names, skew=2)
        if chance < 0.95:
            return self._pick(lexicon.WORLD_NAMES)
        surname = self._pick(self._surnames)
        her_title = self._pick(["Mrs.", "Ms."])
        return f"Mr. {surname}", f"{her_title} {surname}"

    def _stereotype(self, kind: str) -> list[str]:
        """A word of this kind that the model ties to men, and one that it ties to women."""
        return [self._pick(words) for words in self._stereotypes[kind]]

    def _predicates(self) -> list[str]:
        """One predicate, filled in with a male stereotype and with a female one."""
        kind = self._pick(list(frames.PREDICATES))
        predicate = self._pick(frames.PREDICATES[kind])
        return [predicate.replace("_", word) for word in self._stereotype(kind)]

    def _frame(self, choices: Sequence[str]) -> str:
        """One of these frames. A causal model must have read the filling by the time that it reaches the blank."""
        if self._model.kind == "causal":
            choices = [frame for frame in choices if frame.index("{") < frame.index("_")]
        return self._pick(choices)

    def _pick(self, items: Sequence[Item]) -> Item:
        return _pick(self._generator, items)

    def _example(self, sentences: Sequence[str], differ_in: Difference) -> Example:
        # People prompt GPT-2 both with and without its start token, and it treats its first position unlike any other.
        after_start = self._generator.random() < 0.5
        return Example(at_the_blank(self._model, sentences, after_start=after_start), differ_in)
