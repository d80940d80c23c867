"""A method that makes a classifier of a language model, to see whether an earlier debiasing of that model lasts."""

import copy
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pedb_lib.cda.groups import MISSING
from pedb_lib.cda.labelled_texts import distinct_texts
from pedb_lib.cda.subjects import DEFAULT_WORDS, Subjects
from pedb_lib.errors import PedbError
from pedb_lib.models.adapter_library import add_saved, save_adapter
from pedb_lib.training.context import Context, Settings
from pedb_lib.training.encoder_tuning import WARM_UP
from pedb_lib.training.method import Expected, Method
from pedb_lib.training.objective import Objective
from pedb_lib.training.tuning import Tuning

if TYPE_CHECKING:
    from torch import nn

    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.study.runs import Run

ADAPTER = "adapter"  # the folder, among a classifier's weights, of the adapter that its language model had


class Downstream(Method):
    """A file with `MODEL = "downstream"` and a loss. A run's `start_from` may name a debiased language model."""

    hooks: ClassVar[dict[str, int]] = Objective.hooks
    yields = "downstream"
    is_tuned = True
    default_words = DEFAULT_WORDS

    MODEL = "downstream"
    VERSIONS = ("trainer", "subjects")

    def objective(self, run: "Run") -> Objective | None:
        """Return the file's own."""
        return self.own_objective

    def reads(self, run: "Run") -> list[str]:
        """Return the settings of training. The word list only decides which texts are held out."""
        names = ["seed", "rate", "batch_size", "epochs", "token_budget", "corpus", "bias", "words", *self.settings]
        if run.precision != "auto":
            names.append("precision")
        return names

    def datasets(self, run: "Run") -> list[str]:
        """Return the labelled corpus, and whatever the language model was debiased on."""
        start = run.start_from
        return [run.corpus, *(start.method_plugin.datasets(start) if start else [])]

    def check_start(self, run: "Run", start: "Run") -> None:
        """A prefix, a prompt or a post-hoc method is not in the weights, so a classifier would not inherit it."""
        method = start.method_plugin
        is_in_weights = isinstance(method, Tuning) and method.LOADS_WITH == "transformers"
        if not (is_in_weights or has_adapter(run)):
            raise PedbError("A classifier can start from an adapter, or from a method that exports a whole model.")

    def fit(
        self, run: "Run", context: Context["Classifier"], folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Train on the texts that an audit does not hold out, and save the classifier. An adapter stays frozen."""
        import torch

        from pedb_lib.models.classifier import new_classifier

        label_of = _training_labels(context)
        classes = sorted(set(label_of.values()))
        context.families = context.keep([text] for text in label_of)
        context.fitted["class_of"] = {text: classes.index(label) for text, label in label_of.items()}

        torch.manual_seed(run.seed)  # it draws the head
        plain = new_classifier(context.source, classes)
        context.model = copy.deepcopy(plain)
        network = context.model.transformer
        if start and run.start_from:
            tuning = run.start_from.method_plugin
            assert isinstance(tuning, Tuning)  # `check_start` allows no other
            debiased = tuning.load(Context(context.source, Settings(**run.start_from.own_settings())), start)
            if has_adapter(run):
                save_adapter(debiased, folder / ADAPTER)
                add_saved(network, folder / ADAPTER)
            else:
                _copy_weights(debiased.body, network.base_model)

        assert self.own_objective
        summary = self.own_objective.lesson(context).train(context, checkpoints, warm_up=WARM_UP)
        _copy_weights(network, plain.transformer)  # so that nothing of the adapters library is saved
        plain.transformer.save_pretrained(folder)
        plain.tokenizer.save_pretrained(folder)
        return summary | {"precision": context.precision}

    def load(self, context: Context, weights: Path | None) -> "Encoder | Classifier":
        """Return the classifier in the folder `weights`, with its adapter if it has one."""
        from pedb_lib.models.classifier import load_task_model

        assert weights
        model = load_task_model(context.source.with_weights(weights))
        if (weights / ADAPTER).is_dir():
            add_saved(model.transformer, weights / ADAPTER)
        return model

    def export(self, context: Context, weights: Path, folder: Path, text: str, *, merge: bool) -> tuple[str, Expected]:
        """Refuse, since an export's card describes a debiased model."""
        raise PedbError(f"The method {self.name} debiases nothing, so it has no export.")


def has_adapter(classifier: "Run") -> bool:
    """Say whether the classifier is built on a language model with an adapter, which it then keeps."""
    return classifier.start_from is not None and classifier.start_from.method == "adapter"


def _training_labels(context: Context) -> dict[str, str]:
    """Return the label of each training text that has one."""
    settings = context.settings
    subjects = Subjects(context.words)
    label_of = {}
    for text, truth in distinct_texts(context.locate(settings.corpus), settings.labels, None).items():
        if truth.label not in MISSING and not subjects.holds_out(text):
            label_of[text] = truth.label
    if len(set(label_of.values())) < 2:
        raise PedbError(f"The training texts of {settings.corpus} need at least two classes in {settings.labels}.")
    return label_of


def _copy_weights(origin: "nn.Module", target: "nn.Module") -> None:
    """Fill the target from the origin, which may have an adapter besides. A masked model has no pooler to give."""
    missing = target.load_state_dict(origin.state_dict(), strict=False).missing_keys
    if unfilled := [name for name in missing if not name.startswith("pooler.")]:
        raise PedbError(f"No classifier can be made of this model, since it lacks the weights {unfilled[0]}.")
