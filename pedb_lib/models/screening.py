"""Refuse a model from its plain JSON files, before transformers or sentence-transformers reads any of them.

transformers 4 has published faults, mended only in 5, by which a model's files can run code without
`trust_remote_code` (CVE-2026-4372, CVE-2026-5241) or write outside the folder that they are saved to (CVE-2026-9856).
"""

import json
import re
from collections.abc import Iterator

from transformers.models.auto import modeling_auto

from pedb_lib.errors import PedbError
from pedb_lib.models.source import ADAPTER_CONFIG, ModelSource
from pedb_lib.support.packages import is_transformers_4

TEXT_MODELS = {
    *modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    *modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    *modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
}
BUILT_IN_ATTENTION = (None, "eager", "sdpa", "flash_attention_2", "flash_attention_3", "flex_attention")
# Each of these has a library load code, or a config that was not screened.
REDIRECTIONS = ("trust_remote_code", "configuration_files", "tokenizer_name_or_path", "base_model_name_or_path")
STEPS = ("Pooling", "WeightedLayerPooling", "Dense", "LayerNorm", "Dropout", "Normalize", "LogitScore")
USE_5 = "Install pedb without `adapters`, beside transformers 5, to load it."


def screen(source: ModelSource) -> None:
    """Raise `PedbError` if the model would be misread, or would run code that the user has not said to trust."""
    config = json.loads(source.file("config.json").read_bytes())
    if config.get("quantization_config"):
        raise PedbError(f"{source.location} is quantised, and pedb needs the model's unquantised weights.")
    if source.revision and source.json(ADAPTER_CONFIG):
        raise PedbError(f"{source.location} has an adapter beside its weights. Download it, and give its folder.")
    if not source.trusts_code:
        _check_steps(source)
    if not is_transformers_4():
        return

    files = [config, source.json("tokenizer_config.json")]
    if source.json("modules.json"):
        files.append(source.json("sentence_bert_config.json"))
    if source.tokenizer_folder:
        files.append(ModelSource(str(source.tokenizer_folder), None).json("tokenizer_config.json"))
    if "model_type" not in config:
        raise PedbError(f"{source.location} does not say what kind of model it is: its config.json has no model_type.")
    for key, value in _entries(files):
        if key == "rope_parameters" or (key, value) == ("tokenizer_class", "TokenizersBackend"):
            raise PedbError(f"{source.location} was saved by transformers 5, and 4 would misread it. {USE_5}")
        if key == "chat_template" and not all(re.fullmatch(r"[\w-]+", name) for name in _template_names(value)):
            raise PedbError(f"{source.location} has a chat template whose name is not a plain word.")
        if not source.trusts_code:
            _check_entry(source, key, value, has_own_code="auto_map" in config)


def _check_entry(source: ModelSource, key: str, value: object, *, has_own_code: bool) -> None:
    if key == "model_type" and value and str(value) not in TEXT_MODELS:
        if has_own_code:
            raise needs_own_code(source)
        raise PedbError(f"{source.location} has a {value!r} model, which is no text model of transformers 4. {USE_5}")
    names_a_kernel = re.fullmatch("_?attn_implementation(_internal)?", key) and value not in BUILT_IN_ATTENTION
    if names_a_kernel or (key in REDIRECTIONS and value):
        raise needs_own_code(source, f", by its setting {key}")


def _check_steps(source: ModelSource) -> None:
    """sentence-transformers 5 imports whatever class modules.json names, and reads a config in any step's folder."""
    if not source.json("modules.json"):
        return
    for step in json.loads(source.file("modules.json").read_bytes()):
        package, _, class_name = step["type"].rpartition(".")
        if package.partition(".")[0] != "sentence_transformers":
            raise needs_own_code(source, ", by its modules.json")
        is_the_screened_model = class_name == "Transformer" and not step["path"]
        if not is_the_screened_model and class_name not in STEPS:
            raise PedbError(f"{source.location} has a step, {class_name}, other than one transformer and its pooling.")


def needs_own_code(source: ModelSource, cause: str = "") -> PedbError:
    """Return the error for a model that asks to run code which the user has not said to trust."""
    return PedbError(f"{source.location} needs code of its own{cause}. If you trust it, add --trust-remote-code.")


def _entries(content: object) -> Iterator[tuple[str, object]]:
    """Each key with its value, at any depth of some JSON."""
    if isinstance(content, list):
        for item in content:
            yield from _entries(item)
    elif isinstance(content, dict):
        for key, value in content.items():
            yield key, value
            yield from _entries(value)


def _template_names(templates: object) -> list[str]:
    """A tokenizer has one chat template, or several by name, or a list of them with a name in each."""
    if isinstance(templates, dict):
        return list(templates)
    return [str(value) for key, value in _entries(templates) if key == "name"]
