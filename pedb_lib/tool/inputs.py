"""Look at a model, a word list and a corpus before any time is spent on them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.wikitext import WikiText
from pedb_lib.cda import BIAS_TYPES, Augmenter, Family, word_list
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.placebo import placebo_list
from pedb_lib.cda.word_lists import is_built_in, words_of
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import CATEGORIES, category
from pedb_lib.data.registry import datasets
from pedb_lib.errors import PedbError, UnavailableError, check_choice
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.support.progress import EXCERPT, progress_bar

SAMPLES = 6
EXCERPT_LENGTH = 72
SHORTEST_OVERLAP = 15  # letters; anything shorter recurs by chance


def recognise(study: Study, model: str) -> str:
    """ "masked", "causal" or "encoder", from the model's files and never its name."""
    source = study.sources.model(model)
    if source.is_sentence_encoder:
        return "encoder"
    from pedb_lib.models.loading import kind_of

    return kind_of(source)


def category_for(bias: str | None, words: str | None) -> str | None:
    """The CrowS-Pairs category that a bias name, or else a word list, is about. None if there is no such category."""
    if is_built_in(words):
        check_choice("bias type without a word list", named := category(bias or "gender"), CATEGORIES)
        return named
    if (named := category(bias or Path(str(words)).stem)) in CATEGORIES:
        return named
    own = {word.lower() for row in words_of("", words).rows for word in row}
    shared = {name: len(own & {word for row in word_list(name).rows for word in row}) for name in BIAS_TYPES}
    nearest = max(shared, key=shared.__getitem__)
    return nearest if not bias and shared[nearest] >= min(6, len(own) / 2) else None


@dataclass(frozen=True)
class Preview:
    hits: pd.DataFrame  # word, group, hits; commonest first
    swaps: pd.DataFrame  # a few originals and their counterfactuals
    sentences: int
    families: int
    held_out: int
    in_two_groups: list[str]
    overlaps: dict[str, int]  # benchmark -> how many of its sentences are in the corpus
    files: list[str]  # which of a folder's were read, and which left

    def remarks(self) -> list[str]:
        lines = [f"{self.families:,} of the corpus's {self.sentences:,} sentences have a word to swap.", *self.files]
        names = {name.lower() for row in first_names() for name in row}
        totals = self.hits.groupby(self.hits.word.str.lower(), sort=False).hits.sum()
        if never := [word for word in totals.index[totals == 0] if word not in names]:
            lines.append(f"Never found ({len(never)}): {', '.join(never[:200])}{', ...' * (len(never) > 200)}.")
        if self.in_two_groups:
            lines.append(f"In two groups, so each counts as the first: {', '.join(self.in_two_groups)}.")
        for name, count in self.overlaps.items():
            lines.append(f"Warning: the corpus overlaps {name}, in {count:,} sentences. Training on them distorts it.")
        return lines

    def __str__(self) -> str:
        found = ", ".join(f"{row.word} {row.hits:,}" for row in self.hits[self.hits.hits > 0].head(30).itertuples())
        swaps = [EXCERPT + text for row in self.swaps.head(3).to_numpy() for text in excerpts(*row)]
        return "\n".join([*self.remarks(), f"Commonest hits: {found}.", "Sample swaps:", *swaps])


def preview(study: Study, run: Run, benchmarks: Iterable[Benchmark] = ()) -> Preview:
    """A list that matches nothing in the run's corpus is an error, and so is one too small for a control's placebo."""
    words, path = study.sources.words(run.bias, run.words), study.sources.data(run.corpus)
    augment, known = Augmenter(words, seed=run.seed), _benchmark_sentences(study, benchmarks)
    counts: Counter[str] = Counter()
    hits: Counter[tuple[str, int]] = Counter()
    overlaps: dict[str, set[str]] = defaultdict(set)

    def sentences() -> Iterator[str]:
        with progress_bar("reading the corpus", None, "sentences") as bar:
            for sentence in corpus.sentences(path, tidied=corpus.is_own(run.corpus)):
                counts["sentences"] += 1
                for name in known.get(letters := _letters(sentence), ()):
                    overlaps[name].add(letters)
                bar.update()
                yield sentence

    sample: list[Family] = []
    generator = random.Random(0)
    for is_held_out, family in augment.split(sentences):
        counts.update({"families": 1, "held out": int(is_held_out)})
        hits.update(
            (match.row[match.group].lower().rstrip("."), match.group) for match in augment.matcher.find(family.original)
        )
        if (place := len(sample) if len(sample) < SAMPLES else generator.randrange(counts["families"])) < SAMPLES:
            sample[place : place + 1] = [family]
    if counts["families"] == counts["held out"]:
        listed = f"the {run.bias} list" if run.words in (None, "extended") else run.words
        raise PedbError(
            f"No word of {listed} occurs in the training text of {run.corpus}, so there is nothing to swap."
        )
    if run.has_placebo and run.control:
        placebo_list(words, corpus.sentences(path, tidied=corpus.is_own(run.corpus)), lambda _: True)

    entries = {(word.lower(), group): word for row in words.rows for group, word in enumerate(row)}
    rows = [(word, group + 1, hits[key.rstrip("."), group]) for (key, group), word in entries.items()]
    swaps = [(family.original, text) for family in sample for text in family.counterfactuals]
    return Preview(
        pd.DataFrame(rows, columns=["word", "group", "hits"]).sort_values("hits", ascending=False, kind="stable"),
        pd.DataFrame(swaps, columns=["original", "counterfactual"]),
        counts["sentences"],
        counts["families"],
        counts["held out"],
        [word for word, groups in Counter(word for word, _ in entries).items() if groups > 1],
        {name: len(found) for name, found in overlaps.items()},
        corpus.describe_files(path),
    )


def excerpts(original: str, counterfactual: str) -> list[str]:
    """A few words of each, around their first difference."""
    same = next((at for at, (a, b) in enumerate(zip(original, counterfactual, strict=False)) if a != b), 0)
    start = max(0, same - EXCERPT_LENGTH // 3)
    return [" ".join(text[start : start + EXCERPT_LENGTH].split()) for text in (original, counterfactual)]


def _letters(sentence: str) -> str:
    return "".join(filter(str.isalnum, sentence.lower()))


def _benchmark_sentences(study: Study, benchmarks: Iterable[Benchmark]) -> dict[str, set[str]]:
    known = defaultdict(set)
    for benchmark in benchmarks:
        if not benchmark.dataset:
            continue
        try:
            path = study.sources.data(benchmark.dataset)
        except UnavailableError:
            continue  # then it is not scored either
        entry = datasets().get(benchmark.dataset)
        name = entry.title.partition(",")[0] if entry else benchmark.metrics[0].name
        items = benchmark.texts(path).filter(like="sentence")
        texts = corpus.lines(path) if isinstance(benchmark, WikiText) else items.to_numpy().ravel()
        for sentence in (sentence for text in texts for sentence in corpus.split_sentences(text)):
            if len(letters := _letters(sentence)) >= SHORTEST_OVERLAP:
                known[letters].add(name)
    return known
