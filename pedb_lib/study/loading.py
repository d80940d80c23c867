"""From a run to the model that it gives. Torch is imported only when one is loaded."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.study.runs import Run
from pedb_lib.study.sources import Sources
from pedb_lib.training.context import Context, Settings
from pedb_lib.training.registry import load_tuned

if TYPE_CHECKING:
    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.models.judge import Judge
    from pedb_lib.models.predictor import Predictor

    Model = Predictor | Encoder | Classifier | Judge


def context_of(run: Run, sources: Sources, *, training: bool = False) -> Context:
    """What the hooks of the run's method get, for scoring or for training."""
    reads = run.method_plugin.reads(run)
    settings = {name: getattr(run, name) for name in reads} | run.own_settings()
    return Context(
        source=sources.model(run.model),
        settings=Settings(**settings),
        listed=partial(sources.words, run.bias, run.words) if "words" in reads else None,
        locate=sources.data,
        has_placebo=run.has_placebo,
        precision=_precision(run, training=training),
    )


def _precision(run: Run, *, training: bool) -> str:
    if run.settings().get("precision") == "bfloat16":
        return "bfloat16"
    if training and run.objective_plugin and run.precision in ("auto", "fastest"):
        from pedb_lib.models.hardware import trains_in_bfloat16

        if trains_in_bfloat16(run.precision):
            return "bfloat16"
    return "float32"


def load(run: Run, sources: Sources, weights: Path | None, reads: str = "language model") -> "Model":
    """The run's model, with the `weights` that it trained. `reads` is the kind of model that a benchmark needs."""
    if run.model in sources.in_memory:
        return sources.in_memory[run.model]
    if reads == "encoder":
        from pedb_lib.models.encoder import load_encoder

        return load_encoder(sources.model(run.model).with_weights(weights))
    if weights:
        return run.method_plugin.load(context_of(run, sources), weights)
    if reads == "task model":
        from pedb_lib.models.classifier import load_task_model
        from pedb_lib.models.judge import Judge
        from pedb_lib.models.loading import load_language_model

        source = sources.model(run.model)
        return Judge(load_language_model(source)) if source.is_judge else load_task_model(source)
    context = context_of(run, sources)
    if context.source.adapter:
        model = load_tuned(replace(context.source, adapter=None), context.source.adapter)
        return run.method_plugin.around(model.in_precision(context.precision), context)
    return run.method_plugin.load(context, None)
