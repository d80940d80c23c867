"""Turn the names in a run into files, and into the fingerprints that key its results. No torch."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pedb_lib import cda
from pedb_lib.cda.words import extended_gender_list
from pedb_lib.data import corpus
from pedb_lib.data.registry import datasets
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.files import digest, fingerprint
from pedb_lib.models.source import ModelSource, find_model
from pedb_lib.study.runs import AnyRun

# Raise one when the same settings would give another result.
TRAINER_VERSION = 1
POST_HOC_VERSION = 1


class Sources:
    def __init__(self, revisions: Mapping[str, str], paths: Mapping[str, str], *, download: bool = True) -> None:
        """`revisions` pins models to commits; `paths` puts a local file or folder in a model's or data set's place."""
        self._revisions, self._paths, self._download = dict(revisions), dict(paths), download
        self.model = lru_cache(maxsize=None)(self._find_model)

    def _find_model(self, name: str) -> ModelSource:
        return find_model(self._paths.get(name, name), self._revisions.get(name), download=self._download)

    def data(self, name: str) -> Path:
        from pedb_lib.data.fetch import locate

        return self._own_data(name) or locate(name)

    def data_fingerprint(self, name: str) -> str:
        own = self._own_data(name)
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
        settings = {name: value for name, value in run.settings().items() if value is not None and name != "corpus"}
        dtype = settings.get("precision", "float32")
        identity = {"model": self.model(run.model).fingerprint, "dtype": dtype, **settings}
        if run.method in ("sentence-debias", "self-debias"):
            identity["post_hoc_version"] = POST_HOC_VERSION
        elif run.has_weights:
            identity["trainer_version"] = TRAINER_VERSION
        if run.has_weights:
            identity["data"] = [self.data_fingerprint(name) for name in run.datasets]
            if run.yields == "encoder":
                identity |= {"words": digest(extended_gender_list().rows), "cda_version": cda.VERSION}
            elif "bias" in settings:
                identity |= augmentation_identity(settings["bias"])
        if run.start_from:
            identity["start_from"] = self.identity(run.start_from)
        return identity


def augmentation_identity(bias: str) -> dict[str, Any]:
    return {"words": digest(cda.word_list(bias).rows), "cda_version": cda.VERSION, "corpus_version": corpus.VERSION}
