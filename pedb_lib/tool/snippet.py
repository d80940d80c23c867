"""The Python code that loads an exported model."""

from pedb_lib.models.source import ModelSource

_LOADERS = {
    "masked": "AutoModelForMaskedLM",
    "causal": "AutoModelForCausalLM",
    "classifier": "AutoModelForSequenceClassification",
    "encoder": "SentenceTransformer",
    "cross-encoder": "CrossEncoder",
}

# The pieces of the code that loads an export.
_PLAIN = """\
from transformers import {loader}, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({where})
model = {loader}.from_pretrained({where}, dtype="float32")
"""
_ADAPTER = """\
adapters.init(model)
model.load_adapter(folder, set_active=True, with_head=False, use_safetensors=True)  # warns, before activating it
assert model.active_adapters, "without the adapter this is the base model"
model.eval()
"""
_NO_BIAS = "for layer in model.base_model.layers:\n    layer.attn.Wqkv.bias = None  # adapters.init adds a random one\n"
_PEFT = "model = PeftModel.from_pretrained(model, folder).eval()\n"
_NO_CACHE = "model.generation_config.use_cache = False  # with it, the adapters library garbles the text\n"
_THROUGH_PEDB = """\
from pedb_lib import load_debiased

model = load_debiased(base, folder{options})
log_probs = model.predict(model.encode("The nurse said that"))  # a row for each token
"""
_STEPS = """\
from sentence_transformers import {loader}

model = {loader}(folder{options})
"""


def snippet(library: str, kind: str, source: ModelSource, base: str, folder: str, *, uses_cache: bool = True) -> str:
    """Return the Python code that loads an exported model under the name `model`.

    Args:
        library: What loads it: "transformers", "sentence-transformers", "peft", "adapters" or "pedb".
        kind: The model type, such as "masked", "causal" or "classifier".
        source: The base model, whose revision and config decide the options that the code passes.
        base: The base model's name or path, as the code is to give it.
        folder: The export's path, as the code is to give it.
        uses_cache: Whether the model generates correctly with its key-value cache. If not, the code turns that off.
    """
    config = source.json("config.json")
    loader = _LOADERS[kind]
    revision = f", revision={source.revision!r}" if source.revision else ""
    trust = ", trust_remote_code=True" if source.trusts_code else ""
    attention = ', attn_implementation="eager"' if config.get("attn_logit_softcapping") else ""
    in_float32 = "" if source.saved_dtype == "float32" else ', model_kwargs={"dtype": "float32"}'
    repair = _NO_BIAS if config.get("model_type") == "modernbert" and not config.get("attention_bias") else ""
    load_base = _PLAIN.format(loader=loader, where=f"base{revision}{trust}{attention}")
    by_library = {
        "sentence-transformers": _STEPS.format(loader=loader, options=in_float32 + trust),
        "transformers": _PLAIN.format(loader=loader, where=f"folder{trust}{attention}"),
        "peft": f"from peft import PeftModel\n{load_base}{_PEFT}",
        "adapters": f"import adapters\n{load_base}{_ADAPTER}{repair}",
        "pedb": _THROUGH_PEDB.format(options=revision + trust),
    }
    imports, _, loading = by_library[library].partition("\n\n")
    if not uses_cache:
        loading += _NO_CACHE
    paths = f"folder = {folder!r}  # the exported model\n"
    if library not in ("transformers", "sentence-transformers"):
        paths += f"base = {base!r}  # the model that it was trained on\n"
    return f"{imports}\n\n{paths}{loading}"
