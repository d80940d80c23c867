"""A tuning method trains some parameters of a language model: new ones that it adds, or the model's own."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pedb_lib.errors import PedbError, idle_weights
from pedb_lib.support.names import public_name
from pedb_lib.training import format_1
from pedb_lib.training.context import Context
from pedb_lib.training.method import Expected, Method, load_base, load_original
from pedb_lib.training.objective import Objective, objectives
from pedb_lib.training.weights import (
    FITTED,
    FORMAT,
    TENSORS,
    Description,
    check_base,
    load_trained,
    read_description,
    save_tensors,
    signature,
    write_description,
)

if TYPE_CHECKING:
    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.study.runs import Run

CDA_SETTINGS = ("bias", "control", "corpus", "unit", "cda", "family_share")
ROUNDING = 2e-4  # of log-probabilities, which adding an idle adapter can move this much


class Tuning(Method):
    """A file with `tune(network)`, which gets the model frozen, its head and layer norms included.

    It trains by the run's objective, unless the file has `loss` or `lesson` too. It may also have these hooks:

    - `merge(network)` folds what `tune` added into the model's own weights.
    - `export(model, folder)` saves the tuned model for the library that LOADS_WITH names.
    - `migrate(network, folder)` loads weights that an earlier design of the method saved, and says whether it did.
    """

    hooks: ClassVar[dict[str, int]] = {"tune": 1, "merge": 1, "export": 2, "migrate": 2, **Objective.hooks}
    is_tuned = True

    VERSIONS = ("trainer",)
    CONTROL = "control"
    EAGER_ATTENTION = False  # whether the model must be loaded with transformers' plain attention
    SCALED_BY = ""  # a setting by which `tune` scales the trained change, so that one training serves all its values

    def objective(self, run: "Run") -> Objective:
        """Return the file's own objective if it has one, and otherwise the one that the run's settings name."""
        if self.own_objective:
            if run.task != "cda" or run.objective != "likelihood":
                raise PedbError(f"The method {self.name} has a loss of its own, so it takes no objective or task.")
            return self.own_objective
        if run.task == "cda":
            return objectives[run.objective]
        if run.objective != "likelihood":
            raise PedbError(f"The {run.objective} objective needs task='cda'.")
        return objectives["winobias"]

    def reads(self, run: "Run") -> list[str]:
        """Return the settings of training, those of CDA if it trains on the corpus, and those that the files name."""
        objective = self.objective(run)
        is_on_corpus = not objective.DATASET
        names = ["size", "seed", "rate", "batch_size", "epochs", "token_budget", "task"]
        if is_on_corpus:
            names += CDA_SETTINGS
        if run.objective != "likelihood":
            names.append("objective")
        names += [name for name in [*objective.settings, *self.settings] if name != self.size_setting]
        names += [*objective.READS, *self.READS]
        if is_on_corpus:
            names.append("words")
        if run.task != "cda" and run.shared_dropout:
            names.append("shared_dropout")
        if run.precision != "auto":
            names.append("precision")
        return names

    def datasets(self, run: "Run") -> list[str]:
        """Return the objective's own data set, or else the run's corpus."""
        return [self.objective(run).DATASET or run.corpus]

    def start(self, run: "Run") -> "Run | None":
        """Return the same run at full scale if this one only scales its change, and otherwise its `start_from`."""
        return run.but(**{self.SCALED_BY: 1}) if self._is_scaled(run) else run.start_from

    def check_start(self, run: "Run", start: "Run") -> None:
        """The run goes on training the same tensors."""
        if start.tuning != run.tuning:
            raise PedbError("start_from must tune the same model with the same method and size.")

    def _is_scaled(self, run: "Run") -> bool:
        return bool(self.SCALED_BY) and getattr(run, self.SCALED_BY) != 1

    def attach(self, context: Context["LanguageModel"], seed: int = 0) -> "LanguageModel":
        """Return the base model with this method's parameters, freshly drawn, as its only trainable ones."""
        model = self._load_base(context)
        self._add_parameters(context, seed)
        return model

    def _load_base(self, context: Context["LanguageModel"]) -> "LanguageModel":
        """Load the base model into the context, and return it."""
        context.model = load_base(context, eager_attention=self.EAGER_ATTENTION)
        return context.model

    def _add_parameters(self, context: Context["LanguageModel"], seed: int = 0) -> None:
        """Call `tune` on the context's model, and see that the result can be trained."""
        import torch

        model = context.model
        network = model.network
        device = model.device
        torch.manual_seed(seed)
        self.call("tune", network, context=context)
        if not model.trainable():
            raise PedbError(f"The method {self.name} leaves no parameter of {type(network).__name__} to train.")
        trains_everything = all(value.requires_grad for value in network.parameters())
        if trains_everything and network.dtype != torch.float32:
            raise PedbError("This GPU has no room to train all the model's weights. Choose lora.")
        for value in model.trainable().values():  # in a model of a coarser type, small steps would round to nothing
            value.data = value.data.float()
        network.to(device).eval()
        model.try_out(f"with the method {self.name}", "Choose another.")

    def fit(
        self, run: "Run", context: Context["LanguageModel"], folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Train by the run's objective, and save only what was trained or fitted. Return a summary of the training."""
        if start and self._is_scaled(run):
            # Nothing is trained: `tune` scales the same tensors when they are loaded.
            shutil.copytree(start, folder, ignore=shutil.ignore_patterns("record.json"), dirs_exist_ok=True)
            write_description(folder, read_description(start) | {"settings": run.own_settings()})
            return {}
        context.load_original = lambda: load_original(context)
        model = self._load_base(context)
        description = Description(
            format=FORMAT,
            method=self.name,
            size=run.size,
            base_model=public_name(run.model),
            base_signature=signature(model),  # before `tune` changes the model
            settings=run.own_settings(),
        )
        self._add_parameters(context, run.seed)
        model.in_precision(context.precision)
        if start:
            load_trained(model, start)
        fitted = context.fitted_tensors()
        if fitted:
            save_tensors(fitted, folder / FITTED)
        summary = self.objective(run).lesson(context).train(context, checkpoints)
        save_tensors(model.trainable(), folder / TENSORS)
        write_description(folder, description)
        return summary | {"precision": context.precision, "length_limit": model.max_length}

    def load(
        self, context: Context["LanguageModel"], weights: Path | None, *, may_be_idle: bool = True
    ) -> "LanguageModel":
        """Return the base model with the weights in the folder, which must have been trained on it.

        In a study, a rate too low to change anything is a result. Weights that a user names must do something, so
        without `may_be_idle` those that leave the predictions as they were are refused.
        """
        from safetensors.torch import load_file

        assert weights
        model = self._load_base(context)
        context.saved = read_description(weights)
        if (weights / FITTED).exists():
            context.fitted.update(load_file(weights / FITTED))
        before = model.probe()
        if format_1.is_format_of(context.saved):
            self._add_parameters(context)
            sampled = format_1.signature(model, is_all_trained=self.LOADS_WITH == "transformers")
            check_base(weights, context.source, sampled)
        else:
            check_base(weights, context.source, signature(model))
            if self.has("migrate") and self.call("migrate", model.network, weights, context=context):
                return model.in_precision(context.precision)
            self._add_parameters(context)
        load_trained(model, weights)
        if self.LOADS_WITH == "transformers":  # so that the model that is scored is the one that is exported
            self._merge(context)
        if not may_be_idle and model.probe().allclose(before, atol=ROUNDING, rtol=0):
            raise idle_weights(weights)
        return model.in_precision(context.precision)

    def library(self, merge: bool) -> str:
        """Return the library that reads its export, or raise `PedbError` if it is asked to `merge` and cannot."""
        if not merge:
            return self.LOADS_WITH
        if not self.has("merge") and self.LOADS_WITH != "transformers":
            raise PedbError(f"The method {self.name} cannot be merged into a model's weights. lora can.")
        return "transformers"

    def export(
        self, context: Context["LanguageModel"], weights: Path, folder: Path, text: str, *, merge: bool
    ) -> tuple[str, Expected]:
        """Write a folder for its `library` to read. Return the model type, and what the model makes of the text."""
        from pedb_lib.models.language_model import COARSE_ROUNDING
        from pedb_lib.models.saving import save_checkpoint

        model = self.load(context, weights, may_be_idle=False)
        tokens = model.encode(text)
        expected = Expected(model.predict(tokens), tokens, model.kind == "causal", model.rounding)
        format_1.check_exportable(context.saved, self.LOADS_WITH)
        folder.mkdir()
        if self.library(merge) != "transformers":
            self._export_trained_part(context, weights, folder)
            return model.kind, expected
        if self.LOADS_WITH != "transformers":
            self._merge(context)
            if context.source.saved_dtype != "float32":
                expected = expected._replace(rounding=COARSE_ROUNDING)
        save_checkpoint(model.network, model.tokenizer, context.source, folder)
        return model.kind, expected

    def _merge(self, context: Context["LanguageModel"]) -> None:
        """Fold the trained change into the model's own weights, and round those to the type of the base's."""
        from pedb_lib.models.saving import round_as_saved

        network = context.model.network
        if self.has("merge"):
            self.call("merge", network, context=context)
        round_as_saved(network, context.source)

    def _export_trained_part(self, context: Context["LanguageModel"], weights: Path, folder: Path) -> None:
        if self.has("export"):
            context.model.network.config.name_or_path = context.source.seen_from(folder)
            self.call("export", context.model, folder, context=context)
        else:
            for file in weights.glob("*.safetensors"):
                shutil.copyfile(file, folder / file.name)
        write_description(folder, context.saved | {"base_model": public_name(context.saved["base_model"])})
        if self.file:  # pedb cannot load these weights without the user's file
            (folder / "methods").mkdir()
            shutil.copy(self.file, folder / "methods")
