"""The model card of an exported folder."""

import re
from pathlib import Path

import pandas as pd
from huggingface_hub import ModelCardData

from pedb_lib import __version__
from pedb_lib.batch.sharing import data_title
from pedb_lib.display.formats import change_text
from pedb_lib.display.prose import code as code_block
from pedb_lib.display.prose import reading
from pedb_lib.display.shown import Shown
from pedb_lib.models.source import ModelSource
from pedb_lib.study.runs import Run
from pedb_lib.study.study import Study
from pedb_lib.tool.licence import inherited_metadata
from pedb_lib.tool.verdict import Verdict

_PIPELINES = {
    "masked": "fill-mask",
    "causal": "text-generation",
    "classifier": "text-classification",
    "encoder": "sentence-similarity",
    "cross-encoder": "text-ranking",
}
_LIBRARY_NAMES = {"adapters": "adapter-transformers"}  # where the hub has another name for one
_MADE_BY = "Made by pedb"  # every release's cards say so

# What a card and a page say about the limits of an audit.
_LIMITS = (
    "pedb's tests are small, are in English, measure one kind of stereotyping, and know only the groups that they "
    "name. A good score on them does not show that a model is fair.",
    "The model was not tested on your own task.",
)
_TASK_LIMITS = (
    "Only listed words and names were varied. The model can still tell a group by other signs, such as a "
    "school or a rare name, and was tested only on texts like those that it was tuned on.",
)
_CROSSING = ("The training also blurs other differences between the listed words, such as age and kinship.",)
_MIRROR = (
    "The change weakens stereotypes without ending them, and leaves alone those that hang on a capitalised word, such "
    "as a name or a place.",
    "It can also weaken true facts, of which the tests ask only a few. Where the original was nearly undecided, such "
    "as about a person's gender, the changed model can be wrong.",
    "The changed model was trained and tested in English only, and not in a chat template.",
)


def is_export(folder: Path) -> bool:
    """Say whether pedb exported this folder, by its card."""
    card = folder / "README.md"
    return card.is_file() and _MADE_BY.encode() in card.read_bytes()


def card_code(folder: str | Path) -> str:
    """Return the code on an export's card, which loads it from inside its folder and names no path of this machine."""
    card = (Path(folder).expanduser() / "README.md").read_text(encoding="utf-8")
    from_code = card.partition("```python\n")[2]
    return from_code.partition("\n```")[0] + "\n"


def how_to_load(folder: str | Path) -> Shown:
    """Show where an export is, and the code that loads it from the folder above it, where the audit's page lies."""
    name = Path(folder).name
    from_above = card_code(folder).replace("folder = '.'", f"folder = {name!r}").replace("base = '../", "base = './")
    return code_block(from_above, f"The changed model is in the folder “{name}” beside this page, and loads like this:")


def model_card(
    study: Study,
    run: Run,
    source: ModelSource,
    library: str,
    kind: str,
    code: str,
    results: pd.DataFrame,
    caption: str,
    judged: Verdict | None,
) -> str:
    """Return the Markdown of an export's README.md.

    Args:
        study: The study that trained the run.
        run: The run that is exported.
        source: Its base model.
        library: What loads the export, as in `snippet`.
        kind: The model type, as in `snippet`.
        code: The code that loads it, from `snippet`.
        results: `compare`'s rows for the run and its original.
        caption: The text above those results.
        judged: The audit's verdict, if there is one. The card opens with it, and says "debiased" only if it does.
    """
    paragraphs = [f"---\n{_metadata(source, library, kind)}\n---"]
    status = "debiased" if judged and judged.is_debiased else "tuned by pedb"
    paragraphs.append(f"# {_escape(Path(run.model).name)}, {status}")
    if judged:
        paragraphs.append(f"**{judged.advice}**")
        paragraphs.append("\n".join(f"- {_escape(line)}" for line in judged.lines[1:]))
    paragraphs += [
        f"{_escape(_training(study, run))} {_MADE_BY} {__version__}. The base model's licence applies.",
        "## Loading",
        f"{_requirements(run, source, library)} From inside this folder:",
        f"```python\n{code}```",
        "## Results",
        _escape(caption),
        _results_table(results),
        "## Limits",
        " ".join(limits_of(run)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _metadata(source: ModelSource, library: str, kind: str) -> str:
    """Return the YAML by which the hub files a model."""
    entries = inherited_metadata(source)
    entries["library_name"] = _LIBRARY_NAMES.get(library, library)
    entries["pipeline_tag"] = _PIPELINES[kind]
    if source.revision:  # a folder's path would mean nothing there
        entries["base_model"] = source.location
        entries["base_model_relation"] = "finetune" if library.endswith("transformers") else "adapter"
    return ModelCardData(**entries).to_yaml()  # type: ignore[arg-type]


def _training(study: Study, run: Run) -> str:
    """Say in a sentence how the run was trained, and on what."""
    curve = study.training(run)
    amount = f"{curve.attrs['tokens']:,} tokens of " if curve is not None and "tokens" in curve.attrs else ""
    if "corpus" in run.settings():
        data = f"{data_title(run.corpus)}, with counterfactuals made by swapping {_word_list(run)}"
    elif run.objective_plugin:
        data = str(run.objective_plugin.DATASET)
    else:
        data = "gender-swapped pairs from CrowS-Pairs and StereoSet, so it must not be scored on those"
    return f"{run.label}, at learning rate {run.rate:g} with seed {run.seed}, trained on {amount}{data}."


def _word_list(run: Run) -> str:
    if run.words is None:
        return f"Xie & Lukasiewicz's {run.bias} words"
    if run.words == "extended":
        return f"pedb's extended {run.bias} words"
    return "the words of your list"


def _requirements(run: Run, source: ModelSource, library: str) -> str:
    """Say what is needed to load the export."""
    if library == "pedb":
        text = "This method loads through pedb only: plain `transformers` or `adapters` would not apply it as trained."
        if run.method_plugin.file:
            text += " Run this in a project that has the file in this folder's `methods` under its own `methods`."
        return text
    if library == "adapters":
        return "It loads without pedb. It needs the library `adapters`, transformers 4.57, and this very base model."
    if library == "peft":
        return "It loads without pedb. It needs the library `peft`, and this very base model."
    text = f"It loads without pedb, wherever its base model does. Like that, it is saved in {source.saved_dtype}."
    if source.saved_dtype != "float32" and run.method_plugin.LOADS_WITH == "peft":
        text += " Merging has rounded the change to that type, and the results below are from before it was merged."
    return text


def _results_table(results: pd.DataFrame) -> str:
    lines = ["| Measure | Original | Changed model | Change, with 95% interval | Reading |", "|---|---:|---:|---:|---|"]
    for row in results[(results.seeds > 0) & (results.method != "original")].itertuples():
        after = f"{row.value:.{row.digits}f}"
        if pd.isna(row.change):
            cells = [row.metric, "not run", after, "", ""]
        else:
            cells = [row.metric, f"{row.baseline:.{row.digits}f}", after, change_text(row), reading(row)]
        lines.append(f"| {' | '.join(map(_escape, cells))} |")
    return "\n".join(lines)


def limits_of(run: Run) -> list[str]:
    """Return sentences on what an audit of this run cannot show."""
    limits = _TASK_LIMITS if run.method_plugin.yields == "task model" else _LIMITS
    if run.method == "distilled-mirror":
        return [*limits, *_MIRROR]
    if run.settings().get("crossing"):
        return [*limits, *_CROSSING]
    return list(limits)


def _escape(plain: str) -> str:
    """Return one line of Markdown that shows as the same characters."""
    escaped = re.sub(r"[\\`*_\[\]|$#~]", r"\\\g<0>", " ".join(plain.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
