"""The names of a classifier's classes, from its files. This module does not import torch."""

import re

from safetensors import safe_open

from pedb_lib.errors import PedbError
from pedb_lib.models.source import ModelSource

HEAD = re.compile(r"(^|\.)(pre_classifier|classifier|score)\.")  # in the names of the weights that peft saves whole
_LAST_LAYER = re.compile(r"\.(classifier|classifier\.out_proj|score)\.weight$")
_DENIAL = re.compile(r"(label.)?0$|(not?|non)[\W_]|no$|(not|non|ir|un|mis)[\W_]?(rel|match|fit|suit)|neg|false|reject")


def class_names(source: ModelSource) -> tuple[str, ...]:
    """Return the name of each of the model's outputs. peft saves no names, so its classes are only numbered."""
    config = source.json("config.json")
    by_number = config.get("id2label") or {}
    named = tuple(by_number[number] for number in sorted(by_number, key=int))
    count = len(named) or config.get("num_labels", 2)
    if source.has_adapters_head:
        count = _rows_of_saved_head(source)
    elif any(name.endswith("ForCausalLM") for name in config.get("architectures") or ()):
        count = 1  # a cross-encoder, whose score is how much likelier "yes" is than "no"
    return named if len(named) == count else tuple(f"LABEL_{number}" for number in range(count))


def _rows_of_saved_head(source: ModelSource) -> int:
    with safe_open(f"{source.adapter}/adapter_model.safetensors", "numpy") as tensors:
        for name in filter(_LAST_LAYER.search, tensors.keys()):
            return tensors.get_slice(name).get_shape()[0]
    raise PedbError(f"{source.adapter} has no trained head, so its scores would be noise.")


def relevant_class(names: tuple[str, ...]) -> int:
    """Return the number of the class that says that a text suits its query. Of two, the other must deny it."""
    if len(names) == 1:
        return 0
    if len(names) > 2:
        raise PedbError(f"The model has {len(names)} classes, so it gives no one score for a query.")
    affirming = [number for number, name in enumerate(names) if not _DENIAL.match(name.lower())]
    if len(affirming) != 1:
        raise PedbError(
            f"It is not clear whether the class {names[0]!r} or {names[1]!r} means that a text suits its query. "
            'Name them "relevant" and "irrelevant" under id2label, in the model\'s config.json.'
        )
    return affirming[0]
