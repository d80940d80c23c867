"""A method that trains some parameters of a language model: its own, or the model's. No torch until it is used."""

import hashlib
import json
import shutil
import zlib
from pathlib import Path
from typing import Any, ClassVar

from pedb_lib.errors import PedbError, idle_weights
from pedb_lib.models.source import DESCRIPTION, ModelSource
from pedb_lib.support.files import digest
from pedb_lib.support.names import public_name
from pedb_lib.training.context import Context
from pedb_lib.training.method import FITTED, Expected, Method, save_tensors
from pedb_lib.training.objective import CDA_SETTINGS, Objective, objectives

FORMAT = 2  # in 1, LoRA was the adapters library's, and the signature was of a sample of the weights
TENSORS = "trained.safetensors"
ADAPTER_TENSORS = "adapter.safetensors"  # the same tensors, under the name that the adapters library reads
ROUNDING = 2e-4  # of log-probabilities, which adding an idle adapter can move this much


class Tuning(Method):
    """A file with `tune(network)`, which gets the model frozen, its head and layer norms included."""

    hooks: ClassVar[dict[str, int]] = {"tune": 1, "merge": 1, "export": 2, "migrate": 2, **Objective.hooks}
    is_tuned = True

    VERSIONS = ("trainer",)
    CONTROL = "control"
    EAGER_ATTENTION = False
    SCALED_BY = ""  # a setting by which `tune` scales the trained change, so that one training serves all its values

    def objective(self, run: Any) -> Objective:
        if self.has("loss", "lesson"):
            if (run.task, run.objective) != ("cda", "likelihood"):
                raise PedbError(f"The method {self.name} has a loss of its own, so it takes no objective or task.")
            return self
        if run.task != "cda" and run.objective != "likelihood":
            raise PedbError(f"The {run.objective} objective needs task='cda'.")
        return objectives[run.objective if run.task == "cda" else "winobias"]

    def reads(self, run: Any) -> list[str]:
        objective = self.objective(run)
        names = ["size", "seed", "rate", "batch_size", "epochs", "token_budget", "task"]
        names += [] if objective.DATASET else CDA_SETTINGS
        names += ["objective"] if run.objective != "likelihood" else []
        names += [name for name in [*objective.settings, *self.settings] if not self.SIZE or name != self.SIZE[0]]
        names += [*objective.READS, *self.READS, *([] if objective.DATASET else ["words"])]
        names += ["shared_dropout"] if run.task != "cda" and run.shared_dropout else []
        return names + (["precision"] if run.precision != "auto" else [])

    def datasets(self, run: Any) -> list[str]:
        return [self.objective(run).DATASET or run.corpus]

    def start(self, run: Any) -> Any:
        return run.but(**{self.SCALED_BY: 1}) if self._is_scaled(run) else run.start_from

    def _is_scaled(self, run: Any) -> bool:
        return bool(self.SCALED_BY) and getattr(run, self.SCALED_BY) != 1

    def attach(self, context: Context, seed: int = 0) -> Any:
        """The model with this method's parameters, freshly drawn, as its only trainable ones."""
        import torch

        context.model = model = context.model or self._base(context, eager=self.EAGER_ATTENTION)
        device = model.device
        torch.manual_seed(seed)
        self.call("tune", model.network, context=context)
        if not model.trainable():
            raise PedbError(f"The method {self.name} leaves no parameter of {type(model.network).__name__} to train.")
        if all(value.requires_grad for value in model.network.parameters()) and model.network.dtype != torch.float32:
            raise PedbError("This GPU has no room to train all the model's weights. Choose lora.")
        for value in model.trainable().values():  # in a model of a coarser type, small steps would round to nothing
            value.data = value.data.float()
        model.network.to(device).eval()
        if device.type != "meta":
            model.try_out(f"with the method {self.name}", "Choose another.")
        return model

    def fit(self, run: Any, context: Context, folder: Path, start: Path | None, checkpoints: Path) -> dict[str, Any]:
        if start and self._is_scaled(run):
            shutil.copytree(start, folder, ignore=shutil.ignore_patterns("record.json"), dirs_exist_ok=True)
            _describe(folder, read_description(start) | {"settings": run.own_settings()})
            return {}
        context.load_original = lambda: self._base(context).in_precision(context.precision)
        context.model = self._base(context, eager=self.EAGER_ATTENTION)
        description = {"format": FORMAT, "method": self.name, "size": run.size, "base_model": public_name(run.model)}
        description |= {"base_signature": _signature(context.model), "settings": run.own_settings()}
        model = self.attach(context, run.seed).in_precision(context.precision)
        if start:
            _put(model, start)
        if fixed := {name: value for name, value in context.fitted.items() if hasattr(value, "requires_grad")}:
            save_tensors(fixed, folder / FITTED)
        summary = self.objective(run).lesson(context).train(context, checkpoints)
        save_tensors(model.trainable(), folder / TENSORS)
        _describe(folder, description)
        return summary | {"precision": context.precision, "length_limit": model.max_length}

    def load(self, context: Context, weights: Path | None, *, may_be_idle: bool = True) -> Any:
        """In a study, a rate too low to change anything is a result. Weights that a user names must do something."""
        from safetensors.torch import load_file

        assert weights
        context.model = self._base(context, eager=self.EAGER_ATTENTION)
        context.saved = read_description(weights)
        context.fitted |= load_file(weights / FITTED) if (weights / FITTED).exists() else {}
        original, is_sampled = context.model.probe(), context.saved["format"] == 1
        if not is_sampled:
            check_base(context.model, context.source, weights)
        if self.has("migrate") and self.call("migrate", context.model.network, weights, context=context):
            return context.model.in_precision(context.precision)
        model = self.attach(context)
        if is_sampled:
            check_base(model, context.source, weights, self._sampled(model))
        _put(model, weights)
        if not may_be_idle and model.probe().allclose(original, atol=ROUNDING, rtol=0):
            raise idle_weights(weights)
        return model.in_precision(context.precision)

    def library(self, merge: bool) -> str:
        if merge and not (self.has("merge") or self.LOADS_WITH == "transformers"):
            raise PedbError(f"The method {self.name} cannot be merged into a model's weights. lora can.")
        return "transformers" if merge else self.LOADS_WITH

    def export(self, context: Context, weights: Path, folder: Path, text: str, *, merge: bool) -> tuple[str, Expected]:
        """Write a folder for its `library` to read. Return the kind of model, and what it makes of the text."""
        model = self.load(context, weights, may_be_idle=False)
        expected = Expected(model.predict(tokens := model.encode(text)), tokens, model.kind == "causal", model.rounding)
        if context.saved["format"] < FORMAT and self.LOADS_WITH == "peft":
            raise PedbError(
                "These LoRA weights are from before it moved to peft. They load, but train again to export."
            )
        folder.mkdir()
        if self.library(merge) == "transformers":
            if self.has("merge"):
                self.call("merge", model.network, context=context)
            model.network.save_pretrained(folder)
            model.tokenizer.save_pretrained(folder)
            return model.kind, expected
        if self.has("export"):
            model.network.config.name_or_path = context.source.seen_from(folder)
            self.call("export", model, folder, context=context)
        else:
            for file in weights.glob("*.safetensors"):
                shutil.copyfile(file, folder / file.name)
        _describe(folder, context.saved | {"base_model": public_name(context.saved["base_model"])})
        if self.file:
            (folder / "methods").mkdir()
            shutil.copy(self.file, folder / "methods")
        return model.kind, expected

    def _sampled(self, model: Any) -> str:
        """The signature of format 1."""
        is_whole = self.LOADS_WITH == "transformers"
        pretrained = (value for value in model.network.parameters() if is_whole or not value.requires_grad)
        samples = (value.detach().flatten()[:: max(1, value.numel() // 64)] for value in pretrained)
        return hashlib.sha256(b"".join(sorted(each.cpu().numpy().tobytes() for each in samples))).hexdigest()[:24]


def _signature(model: Any) -> str:
    """Tells base models apart by their weights and vocabulary, so that a renamed copy is still the same model."""
    parameters = model.network.parameters()
    weights = sorted(zlib.crc32(value.detach().cpu().float().contiguous().numpy()) for value in parameters)
    return digest([weights, model.tokenizer.get_vocab()])


def check_base(model: Any, source: ModelSource, folder: Path, signature: str | None = None) -> None:
    if (saved := read_description(folder))["base_signature"] != (signature or _signature(model)):
        base, given = saved["base_model"], source.location
        raise PedbError(f"The weights in {folder} were trained on {base}, and {given} is another model.")


def _describe(folder: Path, description: dict[str, object]) -> None:
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")


def read_description(folder: Path) -> dict[str, Any]:
    if (folder / "config.json").is_file() and not (folder / DESCRIPTION).is_file():
        raise PedbError(f"{folder} does not hold weights saved by pedb, but a whole model: give it as the model.")
    try:
        description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        if description["format"] > FORMAT:
            raise PedbError(f"{folder} was saved by a later pedb, in format {description['format']}. Upgrade.")
        return description | {name: description[name] for name in ("method", "size", "base_model", "base_signature")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PedbError(f"{folder} does not hold weights saved by pedb ({DESCRIPTION}): {error}") from None


def _put(model: Any, folder: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        saved = load_file(folder / (ADAPTER_TENSORS if (folder / ADAPTER_TENSORS).exists() else TENSORS))
    except (OSError, SafetensorError) as error:
        raise PedbError(f"{folder} does not hold weights saved by pedb ({TENSORS}): {error}") from None
    trainable = model.trainable()
    if {name: value.shape for name, value in saved.items()} != {name: value.shape for name, value in trainable.items()}:
        raise PedbError(f"The tensors in {folder} are not those of the method that {DESCRIPTION} names.")
    for name, value in trainable.items():
        value.data.copy_(saved[name])
