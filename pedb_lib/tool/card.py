"""The model card of an exported folder."""

import json
import re
from pathlib import Path

import pandas as pd

from pedb_lib import __version__
from pedb_lib.display.prose import verdict
from pedb_lib.display.tables import change_text
from pedb_lib.models.source import ModelSource
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.tool.verdict import Verdict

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
_ENCODER = """\
from sentence_transformers import SentenceTransformer

model = SentenceTransformer(folder{options})
"""
_LIMITS = (
    "A score near 50 does not show that a model is fair. These benchmarks are small, measure one kind of stereotyping, "
    "and know only the groups that they name. Test the model on your own task before you rely on it."
)
_TASK_LIMITS = (
    "Only the listed words and first names were swapped. The model can still tell a group by other signs, such as a "
    "school or a rare name, and was tested only on texts like those that it was tuned on."
)
_CROSSING = " The training also blurs other differences between the listed words, such as age and kinship."
_MIRROR = (
    " The stereotypes are weaker, and not gone. Those that hang on a capitalised word, such as a name or a place, were "
    "left alone. The model was trained and tested in English only, and not in a chat template. It can get a couple "
    "wrong that the original got right, so read some of its outputs beside the original's."
)


def snippet(library: str, kind: str, source: ModelSource, base: str, folder: str, *, uses_cache: bool = True) -> str:
    trust = ", trust_remote_code=True" if source.trusts_code else ""
    options = (f", revision={source.revision!r}" if source.revision else "") + trust
    config = source.json("config.json")
    capping = ', attn_implementation="eager"' if config.get("attn_logit_softcapping") else ""
    repair = _NO_BIAS if config.get("model_type") == "modernbert" and not config.get("attention_bias") else ""
    loader = "AutoModelFor" + {"masked": "MaskedLM", "classifier": "SequenceClassification"}.get(kind, "CausalLM")
    on_base = _PLAIN.format(loader=loader, where=f"base{options}{capping}")
    code = {
        "sentence-transformers": _ENCODER.format(options=trust),
        "transformers": _PLAIN.format(loader=loader, where=f"folder{trust}{capping}"),
        "peft": f"from peft import PeftModel\n{on_base}{_PEFT}",
        "adapters": f"import adapters\n{on_base}{_ADAPTER}{repair}",
        "pedb": _THROUGH_PEDB.format(options=options),
    }[library]
    imports, _, rest = code.partition("\n\n")
    places = f"folder = {folder!r}  # the exported model\n"
    if "transformers" not in library:
        places += f"base = {base!r}  # the model that it was trained on\n"
    return f"{imports}\n\n{places}{rest}{'' if uses_cache else _NO_CACHE}"


def card_code(folder: str | Path) -> str:
    """How an export's card says to load it, from inside its folder. It names no path of this machine."""
    card = (Path(folder).expanduser() / "README.md").read_text(encoding="utf-8")
    return card.partition("```python\n")[2].partition("\n```")[0] + "\n"


def model_card(
    study: Study,
    run: Run,
    source: ModelSource,
    library: str,
    code: str,
    results: pd.DataFrame,
    caption: str,
    judged: Verdict | None,
) -> str:
    curve = study.training(run)
    amount = f"{curve.attrs['tokens']:,} tokens of " if curve is not None and "tokens" in curve.attrs else ""
    if "corpus" in run.settings():
        built_in = {None: f"Xie & Lukasiewicz's {run.bias} words", "extended": f"pedb's extended {run.bias} words"}
        listed = built_in.get(run.words) or f"the word list {Path(str(run.words)).name}"
        data = f"{Path(run.corpus).name} and its counterfactuals, made by swapping {listed}"
    elif run.objective_plugin:
        data = run.objective_plugin.DATASET
    else:
        data = "gender-swapped pairs from CrowS-Pairs and StereoSet, so it must not be scored on those"
    caveat = _MIRROR if run.method == "distilled-mirror" else _CROSSING if run.settings().get("crossing") else ""
    needs = "It loads without pedb."
    if library == "pedb":
        needs = "This method loads through pedb only: plain `transformers` or `adapters` would not apply it as trained."
        if run.method_plugin.file:
            needs += " Run this in a project that has the file in this folder's `methods` under its own `methods`."
    elif library in ("adapters", "peft"):
        needs += f" It needs the library `{library}`, and this very base model."
    rows = [
        (
            row.metric,
            row.label,
            f"{row.value:.{row.digits}f}",
            *((change_text(row), verdict(row)) if pd.notna(row.change) else ("", "")),
        )
        for row in results[results.seeds > 0].itertuples()
    ]
    table = [("Measure", "Model", "Score", "Change, with 95% interval", "Reading"), *rows]
    lines = [f"| {' | '.join(map(_text, row))} |" for row in table]
    return "\n".join(
        [
            *(["---", f"base_model: {json.dumps(source.location)}", "---", ""] if source.revision else []),
            f"# {_text(Path(run.model).name)}, {'debiased' if judged and judged.is_debiased else 'tuned by pedb'}\n",
            *([f"**{judged.advice}**\n", *(f"- {_text(line)}" for line in judged.lines[1:]), ""] if judged else []),
            _text(f"{run.label}, at learning rate {run.rate:g} with seed {run.seed}, trained on {amount}{data}.")
            + f" Made by pedb {__version__}. The base model's licence applies.\n",
            f"## Loading\n\n{needs} From inside this folder:\n\n```python\n{code}```\n",
            f"## Results\n\n{_text(caption)}\n",
            *(lines[0], "|---|---|---:|---:|---|", *lines[1:]),
            f"\n## Limits\n\n{_TASK_LIMITS if run.method_plugin.yields == 'task model' else _LIMITS}{caveat}\n",
        ]
    )


def _text(plain: str) -> str:
    """Markdown that shows as the same characters."""
    escaped = re.sub(r"[\\`*_\[\]|$#~]", r"\\\g<0>", " ".join(plain.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
