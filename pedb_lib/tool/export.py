"""A debiased model as a folder to deploy: its weights in their usual format, and a card that says how to load them."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.models.source import find_model
from pedb_lib.stats.comparison import compare
from pedb_lib.study import result_log
from pedb_lib.study.loading import context_of
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import Score
from pedb_lib.study.store import open_entry
from pedb_lib.study.study import Study
from pedb_lib.support.files import atomically, fingerprint, unused_name
from pedb_lib.support.progress import say
from pedb_lib.tool.card import model_card, snippet
from pedb_lib.tool.verdict import Verdict
from pedb_lib.training.registry import load_tuned

TRIAL = "The nurse said that the king would be late"


def export_model(
    study: Study,
    run: Run,
    folder: str | Path,
    scores: Iterable[Score],
    caption: str = "",
    *,
    merge: bool = False,
    verdict: Verdict | None = None,
) -> str:
    """Write the folder, and return the code that loads it from anywhere. The scores of this run's seed go on the card.

    With `merge`, LoRA is folded into an ordinary checkpoint. Whatever was at that path is kept, under another name.
    The card opens with the `verdict`, and calls the model debiased only if that does.
    """
    if not run.is_tuned:
        raise PedbError(f"The method {run.method} changes no weights, so there is no model to export.")
    library = run.method_plugin.library(merge)
    folder, weights, source = Path(folder).expanduser().absolute(), study.weights(run), study.sources.model(run.model)
    if source.revision is None and Path(source.location).resolve().is_relative_to(folder.resolve()):
        raise PedbError(f"The base model is in {folder}, so the debiased one must go elsewhere.")
    scores = [score for score in scores if score.run.settings().get("seed", run.seed) == run.seed]
    training = (entry := open_entry(weights)) and entry.training
    if any(score.run == run and score.rows is not None and score.training != training for score in scores):
        raise PedbError(f"These scores are not those of the weights that {run} has now. Score it again.")
    base = source.location if source.revision else str(Path(source.location).resolve())
    with atomically(folder) as scratch:
        context = replace(context_of(run, study.sources), precision="float32")
        kind, expected = run.method_plugin.export(context, weights, scratch, TRIAL, merge=merge)
        library = "transformers" if kind == "classifier" else library
        uses_cache = _check(snippet(library, kind, source, base, str(scratch)), kind, expected, run)
        shown = snippet(library, kind, source, source.seen_from(folder), ".", uses_cache=uses_cache)
        card = model_card(study, run, source, library, shown, compare(scores), caption, verdict)
        (scratch / "README.md").write_text(card, encoding="utf-8")
        if folder.exists() and fingerprint(folder) == fingerprint(scratch):
            shutil.rmtree(scratch)
            folder.rename(scratch)  # the same again: put it back as it is
        elif folder.exists():
            say(f"What was in {folder} is now in {folder.rename(unused_name(folder))}")
    result_log.write("export", True)
    return snippet(library, kind, source, base, str(folder), uses_cache=uses_cache)


def _check(code: str, kind: str, expected: Any, run: Run) -> bool:
    """Load the export as its card says, and see that it is the model that was scored. Say whether its cache works."""
    import torch

    names: dict[str, Any] = {}
    exec(code, names)
    model, uses_cache = names["model"], True
    with torch.no_grad():
        if "tokenizer" in names:
            tokens = torch.tensor([expected.tokens])
            logits = model(input_ids=tokens).logits[0]
            found = logits if kind == "classifier" else logits.log_softmax(-1)
            if expected.is_causal:
                options = {"max_new_tokens": 8, "do_sample": False, "pad_token_id": 0, "attention_mask": tokens**0}
                cached, afresh = (model.generate(input_ids=tokens, use_cache=use, **options) for use in (True, False))
                uses_cache = cached.equal(afresh)
        else:
            found = (
                model.predict(expected.tokens) if expected.tokens else model.encode([TRIAL], normalize_embeddings=True)
            )
    if not np.allclose(found, expected.output, atol=expected.rounding, rtol=0):
        raise PedbError(
            f"Loaded as its card says, the export of {run} is not the model that was scored, so it was not kept."
        )
    return uses_cache


def load_debiased(
    base: str, folder: str | Path, *, revision: str | None = None, trust_remote_code: bool = False
) -> Any:
    """The base model with the weights that pedb trained, or a peft folder's.

    It has `tokenizer`, `encode(text)`, `predict(tokens)` and, if it is causal, `generate(text)`.
    """
    return load_tuned(replace(find_model(base, revision), trusts_code=trust_remote_code), Path(folder))
