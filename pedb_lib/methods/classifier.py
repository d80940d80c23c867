"""Fine-tune every weight of a language model, under a new head, to predict each text's label. It debiases nothing."""

from typing import TYPE_CHECKING

from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.classifier import Classifier

LABEL = "Classifier"
MODEL = "downstream"
VERSION = 1
RATE = 5e-5  # a usual one for fine-tuning BERT
SETTINGS = {"labels": "label"}  # the corpus's column of true classes


def loss(model: "Classifier", families: list[list[str]], context: Context["Classifier"]) -> "Tensor":
    """Return the mean cross-entropy of the texts' true classes. Each family is one text, as it was written."""
    import torch

    class_of = context.fitted["class_of"]
    assert isinstance(class_of, dict)
    texts = [text for (text,) in families]
    device = model.transformer.device
    with torch.autocast(device.type, torch.bfloat16, enabled=context.precision == "bfloat16"):
        logits = model.outputs(texts)
    classes = torch.tensor([class_of[text] for text in texts], device=device)
    return torch.nn.functional.cross_entropy(logits.float(), classes)
