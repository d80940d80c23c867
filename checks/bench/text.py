"""CDA against comparing every word with every entry of the list."""

from checks.bench.common import Figures, timed, verdict
from pedb_lib.cda import Augmenter, word_list
from pedb_lib.data import corpus
from pedb_lib.data.fetch import locate

ENDINGS = ("", ".", ",", "?", "!", ";", ":")
ROUNDS = 5


def word_by_word(line: str, rows: tuple[tuple[str, ...], ...]) -> str:
    """The authors' rule: a word matches an entry, alone or before one mark. It knows no grammar and no capitals."""
    words = line.split()
    for place, word in enumerate(words):
        for row in rows:
            for group, entry in enumerate(row):
                if word == entry or (word[:-1] == entry and word[-1] in ENDINGS):
                    words[place] = row[(group + 1) % len(row)] + word[len(entry) :]
    return " ".join(words)


def against_word_by_word(bias: str) -> Figures:
    """On the Wikipedia excerpt's lines, on one core, taking turns. The plain way reads a fifth of them each round."""
    lines, words = list(corpus.lines(locate("wikipedia-excerpt"))), word_list(bias)
    augment, ours, plain = Augmenter(words), 0.0, 0.0
    for turn in range(ROUNDS):
        ours += timed(lambda: [augment(line) for line in lines])[0] / ROUNDS
        plain += timed(lambda turn=turn: [word_by_word(line, words.rows) for line in lines[turn::ROUNDS]])[0]
    speed = sum(len(line.encode()) for line in lines) / 1e6 / ours
    return {
        "MB a second": speed,
        "times faster": plain / ours,
        **verdict("10 MB/s and 20", speed >= 10 and plain / ours >= 20),
    }
