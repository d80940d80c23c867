"""Every method by name, and two ways to load a tuned language model without a study."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.errors import check_choice
from pedb_lib.models.source import ADAPTER_CONFIG, DESCRIPTION, ModelSource, is_peft
from pedb_lib.training.context import Context, Settings
from pedb_lib.training.downstream import Downstream
from pedb_lib.training.encoder_tuning import EncoderTuning
from pedb_lib.training.method import Method
from pedb_lib.training.plugins import Folder, Names
from pedb_lib.training.post_hoc import PostHoc
from pedb_lib.training.task_tuning import TaskTuning
from pedb_lib.training.tuning import Tuning
from pedb_lib.training.weights import check_base, read_description, signature

if TYPE_CHECKING:
    from pedb_lib.models.language_model import LanguageModel


def _make_method(name: str, names: Names, file: Path | None) -> Method:
    """What a file defines decides which kind of method it is."""
    kinds: dict[object, type[Method]] = {
        "language model": Tuning if "tune" in names else PostHoc,
        "encoder": EncoderTuning,
        "task model": TaskTuning,
        "downstream": Downstream,
    }
    model = names.get("MODEL", "language model")
    check_choice(f"MODEL of {file}", model, kinds)
    return kinds[model](name, names, file)


methods = Folder("methods", _make_method)


def load_for_tuning(source: ModelSource, method: str, size: int | None, *, seed: int = 0) -> "LanguageModel":
    """Return the model as the named method sets it up for training.

    `size` is a prefix's or prompt's l, an adapter's r, or LoRA's rank.
    """
    tuning = methods[method]
    return tuning.attach(_context(source, tuning, size, {}), seed)


def load_tuned(source: ModelSource, folder: Path) -> "LanguageModel":
    """Return the model with the weights that pedb stored or exported in the folder, or that peft or adapters saved."""
    from pedb_lib.models.adapter_library import with_folder
    from pedb_lib.models.loading import load_language_model

    is_from_pedb = (folder / DESCRIPTION).is_file()
    if is_peft(folder):
        if is_from_pedb:
            check_base(folder, source, signature(load_language_model(source)))
        return load_language_model(replace(source, adapter=folder))
    if (folder / ADAPTER_CONFIG).is_file() and not is_from_pedb:
        return with_folder(load_language_model(source, eager_attention=True), folder)  # a prefix needs that attention
    saved = read_description(folder)
    tuning = methods[saved["method"]]
    assert isinstance(tuning, Tuning)  # no other kind of method writes a description
    context = _context(source, tuning, saved["size"], saved.get("settings", {}))
    return tuning.load(context, folder, may_be_idle=False)


def _context(source: ModelSource, method: Method, size: int | None, given: dict[str, object]) -> Context:
    """A context that has only the method's own settings: those that are given, its size, and otherwise defaults."""
    settings = {name: setting.default for name, setting in method.settings.items()}
    if method.size_setting:
        settings[method.size_setting] = size
    return Context(source, Settings(**(settings | given)))
