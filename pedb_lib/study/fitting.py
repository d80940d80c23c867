"""Carry out a run: train what it says, or load what it trained."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pedb_lib.methods.self_debias import SelfDebias
from pedb_lib.methods.tuning import load_for_tuning
from pedb_lib.methods.weights import base_signature, load_tuned, save_weights
from pedb_lib.models.encoder import load_encoder
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.predictor import Adjusted
from pedb_lib.study.projections import fit_projection, load_projection
from pedb_lib.study.runs import AnyRun, EncoderRun
from pedb_lib.study.sources import Sources
from pedb_lib.study.trainers import train_for_consistency, train_on_counterfactuals, train_on_winobias


def load(run: AnyRun, sources: Sources, weights: Path | None) -> Any:
    source = sources.model(run.model)
    if isinstance(run, EncoderRun):
        return load_encoder(replace(source, location=str(weights), revision=None) if weights else source)
    model = load_tuned(source, weights, may_be_idle=True) if run.is_tuned and weights else load_language_model(source)
    model.set_precision(run.precision)
    if weights and not run.is_tuned:
        return load_projection(run, model, weights)
    if run.own and run.own.adjust:
        return Adjusted(model, run.own.adjust)
    return SelfDebias(model, run.bias) if run.method == "self-debias" else model


def fit(run: AnyRun, sources: Sources, start: Path | None, checkpoints: Path, folder: Path) -> dict[str, Any]:
    """Write the run's weights into the folder, and return a summary of the work."""
    if isinstance(run, EncoderRun):
        from pedb_lib.study.encoder_fitting import fit_encoder

        return fit_encoder(run, sources, start, checkpoints, folder)
    source, data = sources.model(run.model), sources.data(run.datasets[0])
    if run.is_projection:
        return fit_projection(run, load(run, sources, None), data, folder)
    model = load_for_tuning(source, run.method, run.size, seed=run.seed)
    signature = base_signature(model, run.method)
    if start:
        model = load_tuned(source, start, may_be_idle=True)
    model.set_precision(run.precision, training=True)
    if run.is_consistency:
        frozen = load_language_model(source)
        frozen.set_precision(run.precision, training=True)
        summary = train_for_consistency(run, model, frozen, data, checkpoints)
    else:
        summary = (train_on_counterfactuals if run.task == "cda" else train_on_winobias)(run, model, data, checkpoints)
    save_weights(model, folder, run.method, run.size, run.model, signature)
    return {"parameters": sum(value.numel() for value in model.trainable().values()), **summary}
