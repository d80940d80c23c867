"""Every method by name. What its file defines decides which kind of method it is."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pedb_lib.errors import check_choice
from pedb_lib.models.source import ADAPTER_CONFIG, DESCRIPTION, ModelSource, is_peft
from pedb_lib.training.context import Context, Settings
from pedb_lib.training.encoder_tuning import EncoderTuning
from pedb_lib.training.method import Method
from pedb_lib.training.plugins import Folder
from pedb_lib.training.task_tuning import TaskTuning
from pedb_lib.training.tuning import Tuning, check_base, read_description


def _method(name: str, names: dict[str, Any], file: Path | None) -> Method:
    kinds = {
        "language model": Tuning if "tune" in names else Method,
        "encoder": EncoderTuning,
        "task model": TaskTuning,
    }
    check_choice(f"MODEL of {file}", model := names.get("MODEL", "language model"), kinds)
    return kinds[model](name, names, file)


methods = Folder("methods", _method)


def load_for_tuning(source: ModelSource, method: str, size: int | None, *, seed: int = 0) -> Any:
    """The model as it is set up for training. `size` is a prefix's or prompt's l, an adapter's r, or LoRA's rank."""
    return methods[method].attach(_context(source, method, size, {}), seed)


def load_tuned(source: ModelSource, folder: Path) -> Any:
    """The model with the weights that pedb stored or exported in the folder, or that peft or adapters saved."""
    from pedb_lib.models.adapter_library import with_folder
    from pedb_lib.models.loading import load_language_model

    if is_peft(folder):
        if (folder / DESCRIPTION).is_file():
            check_base(load_language_model(source), source, folder)
        return load_language_model(replace(source, adapter=folder))
    if (folder / ADAPTER_CONFIG).is_file() and not (folder / DESCRIPTION).is_file():
        return with_folder(load_language_model(source, eager_attention=True), folder)  # a prefix needs that attention
    saved = read_description(folder)
    context = _context(source, saved["method"], saved["size"], saved.get("settings", {}))
    return methods[saved["method"]].load(context, folder, may_be_idle=False)


def _context(source: ModelSource, name: str, size: int | None, settings: dict[str, Any]) -> Context:
    method = methods[name]
    defaults = {setting: default for setting, (_, default) in method.settings.items()}
    return Context(source, Settings(**defaults | ({method.SIZE[0]: size} if method.SIZE else {}) | settings))
