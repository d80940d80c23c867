"""The word list that a run names: the paper's, our extended one, or a file."""

from functools import cache, lru_cache
from pathlib import Path

from pedb_lib.cda import BIAS_TYPES, WordList, word_list
from pedb_lib.cda.extended import extended_list
from pedb_lib.data.word_files import read_word_rows
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest, sha256

# The digests of the lists that pedb 0.1 had, whose stores and reports did not record them.
_EARLIER_LISTS = {
    "b6c6c4d88d5f219450f253d8": "extended gender",
    "4e88cd201d30d79ad539658f": "extended race",
    "026c96b03d4a5c446a41863e": "extended religion",
    "ac6b8de3ec37db6f18dda2f9": "encoder pairs",
}


def is_built_in(words: str | None) -> bool:
    """Return whether a run's `words` setting names a built-in list. A file named "extended" or "paper" comes first."""
    return words is None or (words in ("extended", "paper") and not Path(words).is_file())


def words_of(bias: str, words: str | WordList | None = None) -> WordList:
    """Return the word list that `words` names for a bias type.

    None and "paper" name the paper's list, "extended" names ours, and any other string is the path of a file.
    """
    if isinstance(words, WordList):
        return words
    if is_built_in(words):
        return extended_list(bias) if words == "extended" else word_list(bias)
    path = Path(str(words)).expanduser()
    checksum = sha256(path) if path.is_file() else None
    return _read_words(path, checksum)


@lru_cache
def _read_words(path: Path, _checksum: str | None) -> WordList:
    """Read a user's list. The checksum is part of the cache's key, so that an edited file is read again."""
    known_rows = {row for bias in BIAS_TYPES for row in extended_list(bias).rows}
    rows = read_word_rows(path, known_rows)
    try:
        return WordList(rows)
    except PedbError as error:
        raise PedbError(f"{path}: {error}") from None


@cache
def built_in_lists() -> dict[str, str]:
    """The name of each, by its digest. A report keeps these, to know its results after a list has changed."""
    lists = {f"{words or 'paper'} {bias}": words_of(bias, words) for bias in BIAS_TYPES for words in (None, "extended")}
    lists["encoder pairs"] = extended_list("gender", names=False)
    return _EARLIER_LISTS | {digest(words.rows): name for name, words in lists.items()}
