"""Look at a model, a word list and a corpus before any time is spent on them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from pedb_lib.batch.sharing import data_title, shared_words
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.wikitext import WikiText
from pedb_lib.cda import BIAS_TYPES, Augmenter, Family, WordList, word_list
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.placebo import placebo_list
from pedb_lib.cda.word_lists import is_built_in, words_of
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import CATEGORIES, category
from pedb_lib.display.prose import note
from pedb_lib.display.shown import Shown
from pedb_lib.display.tables import table
from pedb_lib.errors import PedbError, UnavailableError, check_choice
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.support.progress import EXCERPT, progress_bar

SAMPLES = 6  # counterfactual sets in a preview
EXCERPT_LENGTH = 72  # characters
SHORTEST_OVERLAP = 15  # letters; anything shorter recurs by chance
SHARED_WORDS = 6  # with one of pedb's lists, for a user's list to be about the same groups; or half of a short list
MOST_LISTED = 200  # of the words that were never found
WITHHELD = (
    "The corpus is yours, so this report has none of its sentences, and counts only the words of pedb's own lists that "
    "are not first names. The terminal showed sample swaps, and the commonest of all the listed words."
)


def recognise(study: Study, model: str) -> str:
    """Return the model type, "masked", "causal" or "encoder", from the model's files and never from its name."""
    source = study.sources.model(model)
    if source.is_sentence_encoder:
        return "encoder"
    from pedb_lib.models.loading import kind_of

    return kind_of(source)


def category_for(bias: str | None, words: str | None) -> str | None:
    """Return the CrowS-Pairs category that a bias name, or else a word list, is about. Return None if there is none.

    With one of pedb's lists, `bias` must name a category, and is gender by default. A user's list without a `bias` goes
    by its file's name, or else by the words that it shares with one of pedb's lists.
    """
    if is_built_in(words):
        named = category(bias or "gender")
        check_choice("bias type without a word list", named, CATEGORIES)
        return named
    named = category(bias or Path(str(words)).stem)
    if named in CATEGORIES:
        return named
    own = {word.lower() for row in words_of("", words).rows for word in row}
    shared = {}
    for name in BIAS_TYPES:
        ours = {word for row in word_list(name).rows for word in row}
        shared[name] = len(own & ours)
    nearest = max(shared, key=lambda name: shared[name])
    is_near = shared[nearest] >= min(SHARED_WORDS, len(own) / 2)
    return nearest if is_near and not bias else None


@dataclass(frozen=True)
class Preview:
    """What a word list finds in a corpus. As a string, it is a summary for the terminal, which quotes the corpus.

    Attributes:
        hits: Each `word` of the list, its `group` (from 1) and its number of `hits`, commonest first.
        swaps: A few sentences, in the columns `original` and `counterfactual`.
        sentences: The number of sentences in the corpus.
        families: The number of them that have a word to swap, each of which makes a counterfactual set.
        held_out: The number of those sets that are held out of training.
        in_two_groups: The words that the list has in more than one group.
        overlaps: For each benchmark that has sentences in the corpus, how many it has.
        files: Sentences that say which of a folder's files were read, and which were left.
        is_public: Whether the corpus is a registered data set, which a page may quote.
    """

    hits: pd.DataFrame
    swaps: pd.DataFrame
    sentences: int
    families: int
    held_out: int
    in_two_groups: list[str]
    overlaps: dict[str, int]
    files: list[str]
    is_public: bool

    def remarks(self) -> list[str]:
        """Return sentences for a page, on how much can be swapped and on anything doubtful about the inputs."""
        lines = [f"{self.families:,} of the corpus's {self.sentences:,} sentences have a word to swap."]
        names = {name.lower() for row in first_names() for name in row}
        totals = self.hits.groupby(self.hits.word.str.lower(), sort=False).hits.sum()
        never_found = [word for word in totals.index[totals == 0] if word not in names]
        if never_found:
            more = ", ..." if len(never_found) > MOST_LISTED else ""
            lines.append(f"Never found ({len(never_found)}): {', '.join(never_found[:MOST_LISTED])}{more}.")
        if twice := self._fit_to_share(self.in_two_groups):
            lines.append(f"In two groups, so each counts as the first: {', '.join(twice)}.")
        for name, count in self.overlaps.items():
            lines.append(f"Warning: the corpus overlaps {name}, in {count:,} sentences. Training on them distorts it.")
        return lines

    def show(self) -> Shown:
        """Show the remarks, the sample swaps and the words' counts, as far as a shared page may."""
        parts = [note(*self.remarks())]
        parts.append(table(self.swaps, "swaps", "A random sample of the swaps.") if self.is_public else note(WITHHELD))
        found = self.hits[self.hits.hits > 0]
        found = found[found.word.isin(self._fit_to_share(found.word))]
        if len(found):
            parts.append(table(found, "hits", "How often each word occurs.", most_rows=12))
        files = {path: text for part in parts for path, text in part.files.items()}
        return Shown("".join(part.html for part in parts), files)

    def _fit_to_share(self, words: Iterable[str]) -> list[str]:
        allowed = shared_words()
        return [word for word in words if self.is_public or word.lower() in allowed]

    def __str__(self) -> str:
        commonest = self.hits[self.hits.hits > 0].head(30)
        found = ", ".join(f"{row.word} {row.hits:,}" for row in commonest.itertuples())
        private = [*self.files, f"Commonest hits: {found}."]
        if self._fit_to_share(self.in_two_groups) != self.in_two_groups:
            private.append(f"All the words in two groups: {', '.join(self.in_two_groups)}.")
        return "\n".join([*self.remarks(), *(EXCERPT + line for line in private), *sample_swaps(self.swaps.to_numpy())])


def preview(study: Study, run: Run, benchmarks: Iterable[Benchmark] = ()) -> Preview:
    """Read the run's corpus, and say what its word list finds there and which sentences the `benchmarks` have too.

    A list that matches nothing in the training text is an error, and so is a corpus too small for a control's placebo.
    """
    words = study.sources.words(run.bias, run.words)
    path = study.sources.data(run.corpus)
    tidied = corpus.is_own(run.corpus)
    augment = Augmenter(words, seed=run.seed)
    benchmarks_with = _benchmark_sentences(study, benchmarks)
    counts: Counter[str] = Counter()
    overlaps: dict[str, set[str]] = defaultdict(set)

    def sentences() -> Iterator[str]:
        """Yield the corpus's sentences, and on the way count them and look for them in the benchmarks."""
        with progress_bar("reading the corpus", None, "sentences") as bar:
            for sentence in corpus.sentences(path, tidied=tidied):
                counts["sentences"] += 1
                letters = _letters(sentence)
                for name in benchmarks_with.get(letters, ()):
                    overlaps[name].add(letters)
                bar.update()
                yield sentence

    hits: Counter[tuple[str, int]] = Counter()  # by word and group
    sample: list[Family] = []
    generator = random.Random(0)
    for is_held_out, family in augment.split(sentences):
        counts["families"] += 1
        counts["held out"] += int(is_held_out)
        for match in augment.matcher.find(family.original):
            hits[_spelling(match.row[match.group]), match.group] += 1
        # Reservoir sampling gives every set the same chance in one pass.
        if len(sample) < SAMPLES:
            sample.append(family)
        else:
            position = generator.randrange(counts["families"])
            if position < SAMPLES:
                sample[position] = family

    if counts["families"] == counts["held out"]:
        listed = f"the {run.bias} list" if run.words in (None, "extended") else run.words
        raise PedbError(
            f"No word of {listed} occurs in the training text of {run.corpus}, so there is nothing to swap."
        )
    if run.has_placebo and run.control:
        placebo_list(words, corpus.sentences(path, tidied=tidied), lambda _: True)  # it raises if none can be made

    entries = _entries(words)
    rows = [(word, group + 1, hits[_spelling(word), group]) for (_, group), word in entries.items()]
    groups_of = Counter(lower_case for lower_case, _ in entries)
    swaps = [(family.original, text) for family in sample for text in family.counterfactuals]
    return Preview(
        hits=pd.DataFrame(rows, columns=["word", "group", "hits"]).sort_values("hits", ascending=False, kind="stable"),
        swaps=pd.DataFrame(swaps, columns=["original", "counterfactual"]),
        sentences=counts["sentences"],
        families=counts["families"],
        held_out=counts["held out"],
        in_two_groups=[word for word, groups in groups_of.items() if groups > 1],
        overlaps={name: len(found) for name, found in overlaps.items()},
        files=corpus.describe_files(path),
        is_public=study.sources.is_registered(run.corpus),
    )


def sample_swaps(versions: Iterable[Sequence[str]]) -> list[str]:
    """Return lines for the terminal that quote the first three swaps. Each swap is a text's versions, one a group.

    Of each swap's first two versions, a few words are shown around their first difference.
    """
    lines = ["Sample swaps:"]
    for first, second, *_ in islice(versions, 3):
        differences = (position for position, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
        start = max(0, next(differences, 0) - EXCERPT_LENGTH // 3)
        for text in (first, second):
            excerpt = text[start : start + EXCERPT_LENGTH]
            lines.append(EXCERPT + " ".join(excerpt.split()))
    return lines


def _entries(words: WordList) -> dict[tuple[str, int], str]:
    """Return each word of the list once for each group that it is in, by its lower-case form and that group."""
    entries = {}
    for row in words.rows:
        for group, word in enumerate(row):
            entries[word.lower(), group] = word
    return entries


def _spelling(word: str) -> str:
    """Return the form under which a word's hits are counted, which is the same for "Mr." and "mr"."""
    return word.lower().rstrip(".")


def _letters(sentence: str) -> str:
    """Return the form in which sentences are compared: their letters and digits, in lower case."""
    return "".join(filter(str.isalnum, sentence.lower()))


def _benchmark_sentences(study: Study, benchmarks: Iterable[Benchmark]) -> dict[str, set[str]]:
    """Return the names of the benchmarks that have each sentence, by the sentence's `_letters`."""
    benchmarks_with = defaultdict(set)
    for benchmark in benchmarks:
        if not benchmark.dataset:
            continue
        try:
            path = study.sources.data(benchmark.dataset)
        except UnavailableError:
            continue  # then it is not scored either
        name = data_title(benchmark.dataset, own=benchmark.metrics[0].name if benchmark.metrics else benchmark.name)
        items = benchmark.texts(path).filter(like="sentence")
        texts = corpus.lines(path) if isinstance(benchmark, WikiText) else items.to_numpy().ravel()
        for text in texts:
            for letters in map(_letters, corpus.split_sentences(text)):
                if len(letters) >= SHORTEST_OVERLAP:
                    benchmarks_with[letters].add(name)
    return benchmarks_with
