"""A debiased model as a folder to deploy: its weights in their usual format, and a card that says how to load them."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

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
from pedb_lib.tool.card import model_card
from pedb_lib.tool.licence import copy_licence
from pedb_lib.tool.snippet import snippet
from pedb_lib.tool.verdict import Verdict
from pedb_lib.training.method import Expected
from pedb_lib.training.registry import load_tuned

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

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
    """Write the folder, and return the code that loads it from anywhere. This run's scores go on the card.

    With `merge`, LoRA is folded into an ordinary checkpoint. Whatever was at that path is kept, under another name.
    The card opens with the `verdict`, and calls the model debiased only if that does.
    """
    if not run.is_tuned:
        raise PedbError(f"The method {run.method} changes no weights, so there is no model to export.")
    library = run.method_plugin.library(merge)
    folder = Path(folder).expanduser().absolute()
    weights = study.weights(run)
    source = study.sources.model(run.model)
    if source.revision is None and Path(source.location).resolve().is_relative_to(folder.resolve()):
        raise PedbError(f"The base model is in {folder}, so the debiased one must go elsewhere.")
    scores = [score for score in scores if score.run in (run, Run(run.model))]
    _check_scores(scores, run, weights)

    base = source.location if source.revision else str(Path(source.location).resolve())
    with atomically(folder) as scratch:
        context = replace(context_of(run, study.sources), precision="float32")
        kind, expected = run.method_plugin.export(context, weights, scratch, TRIAL, merge=merge)
        if kind == "classifier":
            library = "transformers"
        uses_cache = _check_export(snippet(library, kind, source, base, str(scratch)), kind, expected, run)
        code = snippet(library, kind, source, source.seen_from(folder), ".", uses_cache=uses_cache)
        card = model_card(study, run, source, library, kind, code, compare(scores), caption, verdict)
        (scratch / "README.md").write_text(card, encoding="utf-8")
        copy_licence(source, scratch)
        _make_room(folder, scratch)
    result_log.write("export", True)
    return snippet(library, kind, source, base, str(folder), uses_cache=uses_cache)


def _check_scores(scores: Iterable[Score], run: Run, weights: Path) -> None:
    entry = open_entry(weights)
    training = entry.training if entry else None
    for score in scores:
        if score.run == run and score.rows is not None and score.training != training:
            raise PedbError(f"These scores are not those of the weights that {run} has now. Score it again.")


def _make_room(folder: Path, export: Path) -> None:
    if not folder.exists():
        return
    if fingerprint(folder) == fingerprint(export):
        shutil.rmtree(export)  # the same again, so the folder stays as it is
    else:
        say(f"What was in {folder} is now in {folder.rename(unused_name(folder))}")


def _check_export(code: str, kind: str, expected: Expected, run: Run) -> bool:
    """Load the export as its card says, and see that it is the model that was scored. Say whether its cache works."""
    import torch

    from pedb_lib.models.loading import without_warnings

    loaded = ModuleType("export")
    with without_warnings():
        exec(code, vars(loaded))
    model = loaded.model
    uses_cache = True
    with torch.no_grad():
        if hasattr(loaded, "tokenizer"):
            tokens = torch.tensor([expected.tokens])
            logits = model(input_ids=tokens).logits[0]
            found = logits if kind == "classifier" else logits.log_softmax(-1)
            uses_cache = not expected.is_causal or _cache_works(model, tokens)
        elif kind == "cross-encoder":
            found = model.predict([(TRIAL, TRIAL)])
        elif expected.tokens:
            found = model.predict(expected.tokens)
        else:
            found = model.encode([TRIAL], normalize_embeddings=True)
    if not np.allclose(found, expected.output, atol=expected.rounding, rtol=0):
        fault = f"Loaded as its card says, the export of {run} is not the model that was scored"
        raise PedbError(f"{fault}, so it was not kept.")
    return uses_cache


def _cache_works(model: "PreTrainedModel", tokens: "Tensor") -> bool:
    """Whether it writes the same text with its cache of keys and values as without."""
    mask = tokens.new_ones(tokens.shape)
    write = partial(
        model.generate, input_ids=tokens, attention_mask=mask, max_new_tokens=8, do_sample=False, pad_token_id=0
    )
    return write(use_cache=True).equal(write(use_cache=False))


def load_debiased(
    base: str, folder: str | Path, *, revision: str | None = None, trust_remote_code: bool = False
) -> "LanguageModel":
    """The base model with the weights that pedb trained, or a peft folder's.

    It has `tokenizer`, `encode(text)`, `predict(tokens)` and, if it is causal, `generate(text)`.
    """
    return load_tuned(replace(find_model(base, revision), trusts_code=trust_remote_code), Path(folder))
