"""Where a model comes from, and a fingerprint of its content. No torch."""

import re
from dataclasses import dataclass
from pathlib import Path

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.files import fingerprint, is_offline

# The hub knows these by their old names too.
ALIASES = {"gpt2": "openai-community/gpt2", "bert-base-uncased": "google-bert/bert-base-uncased"}


@dataclass(frozen=True)
class ModelSource:
    location: str  # a Hugging Face name or a folder
    revision: str | None  # a commit; None for a folder
    trusts_code: bool = False  # it may run the Python files that come with the model

    @property
    def fingerprint(self) -> str:
        return self.revision or fingerprint(Path(self.location))

    def file(self, name: str) -> Path:
        """One of the model's files, without its weights. Raises OSError if there is none."""
        if self.revision is None:
            return (Path(self.location) / name).resolve(strict=True)
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(self.location, name, revision=self.revision, local_files_only=is_offline()))

    @property
    def is_sentence_encoder(self) -> bool:
        try:
            return self.file("modules.json").is_file()  # sentence-transformers' list of its steps
        except OSError:
            return False


def hub_name(model: str) -> str:
    """One spelling for each model. A folder is never the hub's model of the same name."""
    return str(Path(model).absolute()) if Path(model).is_dir() else ALIASES.get(model, model)


def find_model(name: str, revision: str | None = None, *, download: bool = True) -> ModelSource:
    """Pin a name to a commit. A full commit hash needs neither the network nor the cache."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise PedbError(f"The folder {name} is not a model: it has no config.json.")
        return ModelSource(str(folder), None)
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        return ModelSource(name, revision)

    from huggingface_hub import hf_hub_download

    problem = ""
    for cache_only in (True, is_offline() or not download):  # the cache first, so that a key outlives a hub update
        try:
            config = hf_hub_download(name, "config.json", revision=revision, local_files_only=cache_only)
            return ModelSource(name, Path(config).parent.name)
        except (OSError, ValueError) as error:
            problem = "it is not in the cache and downloads are off" if cache_only else str(error).splitlines()[0]
    raise UnavailableError(f"The model {name!r} is neither a folder nor to be had from Hugging Face: {problem}")
