"""A debiased model as a folder to deploy: its weights in their usual format, and a card that says how to load them."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pedb_lib.audit.card import model_card, snippet
from pedb_lib.errors import PedbError
from pedb_lib.files import atomically, fingerprint, unused_name
from pedb_lib.models.source import find_model
from pedb_lib.progress import say
from pedb_lib.stats.comparison import compare
from pedb_lib.study import ledger
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import Score
from pedb_lib.study.store import open_entry
from pedb_lib.study.study import Study
from pedb_lib.training.registry import load_tuned


def export_model(study: Study, run: Run, folder: str | Path, scores: Iterable[Score], caption: str = "") -> str:
    """Write the folder, and return the code that loads it. The scores of this run's seed go on the card.

    Whatever else was at that path is kept, under a numbered name.
    """
    if not run.is_tuned:
        raise PedbError(f"The method {run.method} changes no weights, so there is no model to export.")
    folder, weights, source = Path(folder).expanduser().absolute(), study.weights(run), study.sources.model(run.model)
    if source.revision is None:
        source = replace(source, location=str(Path(source.location).resolve()))
        if Path(source.location).is_relative_to(folder.resolve()):
            raise PedbError(f"The base model is in {folder}, so the debiased one must go elsewhere.")
    scores = [score for score in scores if score.run.settings().get("seed", run.seed) == run.seed]
    training = (entry := open_entry(weights)) and entry.training
    if any(score.run == run and score.rows is not None and score.training != training for score in scores):
        raise PedbError(f"These scores are not those of the weights that {run} has now. Score it again.")
    results = compare(scores)
    with atomically(folder) as scratch:
        kind = run.recipe.export(study.sources.context(run), weights, scratch)
        code = snippet(run.recipe.LOADS_WITH, kind, source, folder)
        (scratch / "README.md").write_text(model_card(study, run, source, code, results, caption), encoding="utf-8")
        if folder.exists() and fingerprint(folder) == fingerprint(scratch):
            shutil.rmtree(scratch)
            folder.rename(scratch)  # the same again: put it back as it is
        elif folder.exists():
            say(f"What was in {folder} is now in {folder.rename(unused_name(folder))}")
    ledger.write("export", True)
    return code


def load_debiased(
    base: str, folder: str | Path, *, revision: str | None = None, trust_remote_code: bool = False
) -> Any:
    """The base model with the weights that pedb trained. It has `tokenizer`, `encode(text)` and `predict(tokens)`."""
    return load_tuned(replace(find_model(base, revision), trusts_code=trust_remote_code), Path(folder))
