"""Full fine-tuning: every weight is trained."""

from pathlib import Path
from typing import Any

LABEL = "Full fine-tuning"
RATE = 5e-5  # this and the other methods' rates are Table 5's, for GPT-2 and gender
LOADS_WITH = "transformers"


def tune(network: Any) -> None:
    network.requires_grad_(True)


def export(model: Any, folder: Path) -> None:
    model.network.save_pretrained(folder, safe_serialization=True)
    model.tokenizer.save_pretrained(folder)
