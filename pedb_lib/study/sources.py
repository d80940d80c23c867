"""Turn the names in a run into files, and into the fingerprints that key its results. No torch."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pedb_lib import cda
from pedb_lib.cda.extended import extended_list
from pedb_lib.cda.words import extended_gender_list
from pedb_lib.data import corpus
from pedb_lib.data.registry import datasets
from pedb_lib.data.text import format_of
from pedb_lib.data.word_files import read_word_rows
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.files import digest, fingerprint, sha256
from pedb_lib.models.source import ModelSource, find_model
from pedb_lib.study.runs import AnyRun, Run

# Raise one when the same settings would give another result.
TRAINER_VERSION = 1
POST_HOC_VERSION = 1
CONSISTENCY_VERSION = 2  # of rotations, alignment, the swap map and the placebo, which reads every built-in list


class Sources:
    def __init__(
        self,
        revisions: Mapping[str, str],
        paths: Mapping[str, str],
        *,
        download: bool = True,
        trusts_code: bool = False,
    ) -> None:
        """`revisions` pins models to commits; `paths` puts a local file or folder in a model's or data set's place."""
        self._revisions, self._paths, self._download = dict(revisions), dict(paths), download
        self._trusts_code = trusts_code
        self.model = lru_cache(maxsize=None)(self._find_model)

    def _find_model(self, name: str) -> ModelSource:
        found = find_model(self._paths.get(name, name), self._revisions.get(name), download=self._download)
        return replace(found, trusts_code=self._trusts_code)

    def data(self, name: str) -> Path:
        from pedb_lib.data.fetch import locate

        return self._own_data(name) or locate(name)

    def data_fingerprint(self, name: str) -> str:
        own = self._own_data(name)
        if own and format_of(own) in corpus.STRUCTURED:  # the same bytes as plain text would give other texts
            return fingerprint(own) + format_of(own)
        return fingerprint(own) if own else datasets()[name].fingerprint

    def _own_data(self, name: str) -> Path | None:
        if name in datasets() and name not in self._paths:
            return None
        path = Path(self._paths.get(name, name)).expanduser()
        if not path.exists():
            if name in self._paths or path.suffix or len(path.parts) > 1:
                raise PedbError(f"There is no file or folder {path}.")
            check_choice("data set", name, datasets())
        return path

    def identity(self, run: AnyRun) -> dict[str, Any]:
        """Everything that changes what the run yields, and nothing else: no names, paths or devices."""
        paths = ("corpus", "words")
        settings = {name: value for name, value in run.settings().items() if value is not None and name not in paths}
        dtype = settings.get("precision", "float32")
        identity = {"model": self.model(run.model).fingerprint, "dtype": dtype, **settings}
        if isinstance(run, Run) and (run.is_projection or run.method == "self-debias"):
            identity["post_hoc_version"] = POST_HOC_VERSION
        elif run.has_weights:
            identity["trainer_version"] = TRAINER_VERSION
        if isinstance(run, Run) and (run.is_consistency or (run.is_projection and run.method == "leace")):
            identity["consistency_version"] = CONSISTENCY_VERSION
        if run.has_weights:
            identity["data"] = [self.data_fingerprint(name) for name in run.datasets]
            if run.yields == "encoder":
                identity |= {"words": digest(extended_gender_list().rows), "cda_version": cda.VERSION}
            elif "bias" in settings:
                identity |= augmentation_identity(words_of(settings["bias"], run.settings().get("words")))
        if "corpus" in run.settings() and corpus.is_own(run.settings()["corpus"]):
            identity["tidied"] = True
        if "words" in run.settings():
            del identity["bias"]  # only a name
        if isinstance(run, Run) and run.own:
            identity["method_file"] = run.own.checksum
        if run.start_from:
            identity["start_from"] = self.identity(run.start_from)
        return identity


def words_of(bias: str, file: str | None = None) -> cda.WordList:
    if file is None:
        return cda.word_list(bias)
    path = Path(file).expanduser()
    if file == "extended" and not path.is_file():
        return extended_list(bias)
    return _read_words(path, sha256(path)) if path.is_file() else _read_words.__wrapped__(path, "")


@lru_cache
def _read_words(path: Path, _content: str) -> cda.WordList:
    rows = read_word_rows(path)
    try:
        return cda.WordList(rows)
    except PedbError as error:
        raise PedbError(f"{path}: {error}") from None


def augmentation_identity(words: cda.WordList) -> dict[str, Any]:
    return {"words": digest(words.rows), "cda_version": cda.VERSION, "corpus_version": corpus.VERSION}
