"""The word list that a run names: the paper's, our extended one, or a file."""

from functools import cache, lru_cache
from pathlib import Path

from pedb_lib.cda import BIAS_TYPES, WordList, word_list
from pedb_lib.cda.extended import extended_list
from pedb_lib.cda.words import extended_gender_list
from pedb_lib.data.word_files import read_word_rows
from pedb_lib.errors import PedbError
from pedb_lib.files import digest, sha256


def is_built_in(words: str | None) -> bool:
    return words is None or (words == "extended" and not Path(words).is_file())


@lru_cache
def _built_in(bias: str, is_extended: bool) -> WordList:
    return extended_list(bias) if is_extended else word_list(bias)


def words_of(bias: str, words: str | WordList | None = None) -> WordList:
    if isinstance(words, WordList):
        return words
    if is_built_in(words):
        return _built_in(bias, bool(words))
    path = Path(str(words)).expanduser()
    return _read_words(path, path.is_file() and sha256(path))


@lru_cache
def _read_words(path: Path, _content: object) -> WordList:
    rows = read_word_rows(path)
    try:
        return WordList(rows)
    except PedbError as error:
        raise PedbError(f"{path}: {error}") from None


@cache
def built_in_lists() -> dict[str, str]:
    """The name of each, by its digest. A report keeps these, to know its results after a list has changed."""
    lists = {f"{words or 'paper'} {bias}": words_of(bias, words) for bias in BIAS_TYPES for words in (None, "extended")}
    return {digest(words.rows): name for name, words in (lists | {"encoder pairs": extended_gender_list()}).items()}
