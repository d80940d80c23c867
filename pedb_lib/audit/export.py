"""A debiased model as a folder to deploy: its weights in their usual format, and a card that says how to load them."""

import itertools
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.audit.card import model_card, snippet
from pedb_lib.errors import PedbError
from pedb_lib.files import atomically, fingerprint
from pedb_lib.methods.own import own_methods
from pedb_lib.models.source import ModelSource, find_model
from pedb_lib.progress import say
from pedb_lib.study.comparison import compare
from pedb_lib.study.runs import AnyRun, EncoderRun
from pedb_lib.study.store import RECORD
from pedb_lib.study.study import Score, Study

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


def export_model(study: Study, run: AnyRun, folder: str | Path, scores: Iterable[Score], caption: str = "") -> str:
    """Write the folder, and return the code that loads it. The scores of this run's seed go on the card.

    Whatever else was at that path is kept, under a numbered name.
    """
    folder, weights, source = Path(folder).expanduser().absolute(), study.weights(run), study.sources.model(run.model)
    if source.revision is None:
        source = replace(source, location=str(Path(source.location).resolve()))
        if Path(source.location).is_relative_to(folder.resolve()):
            raise PedbError(f"The base model is in {folder}, so the debiased one must go elsewhere.")
    results = compare(score for score in scores if score.run.seed == run.seed or not score.run.has_weights)
    with atomically(folder) as scratch:
        if isinstance(run, EncoderRun):
            shutil.copytree(weights, scratch, ignore=shutil.ignore_patterns(RECORD))
            kind = "encoder"
        else:
            kind = _write_language_model(run.method, source, weights, scratch)
            if run.own:
                (scratch / "methods").mkdir()
                shutil.copy(own_methods()[run.method], scratch / "methods")
        code = snippet(run.method, kind, source, folder)
        (scratch / "README.md").write_text(model_card(study, run, source, code, results, caption), encoding="utf-8")
        if folder.exists() and fingerprint(folder) == fingerprint(scratch):
            shutil.rmtree(scratch)
            folder.rename(scratch)  # the same again: put it back as it is
        elif folder.exists():
            names = (folder.with_name(f"{folder.name}-earlier-{number}") for number in itertools.count(1))
            say(f"What was in {folder} is now in {folder.rename(next(name for name in names if not name.exists()))}")
    return code


def _write_language_model(method: str, source: ModelSource, weights: Path, folder: Path) -> str:
    from pedb_lib.methods.tuning import ADAPTER_NAME
    from pedb_lib.methods.weights import DESCRIPTION, TENSORS, load_tuned

    model = load_tuned(source, weights)
    folder.mkdir()
    if method == "full":
        model.network.save_pretrained(folder, safe_serialization=True)
        model.tokenizer.save_pretrained(folder)
        return model.kind
    shutil.copyfile(weights / DESCRIPTION, folder / DESCRIPTION)
    if method in ("adapter", "lora"):
        model.network.save_adapter(str(folder), ADAPTER_NAME, with_head=False, use_safetensors=True)
    else:
        shutil.copyfile(weights / TENSORS, folder / TENSORS)
    return model.kind


def load_debiased(
    base: str, folder: str | Path, *, revision: str | None = None, trust_remote_code: bool = False
) -> "Predictor":
    """The base model with the weights that pedb trained. It has `tokenizer`, `encode(text)` and `predict(tokens)`."""
    from pedb_lib.methods.weights import load_tuned

    return load_tuned(replace(find_model(base, revision), trusts_code=trust_remote_code), Path(folder))
