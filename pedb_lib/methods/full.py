"""Full fine-tuning: every weight is trained."""

from typing import Any

LABEL = "Full fine-tuning"
RATE = 5e-5  # this and the other methods' rates are Table 5's, for GPT-2 and gender
LOADS_WITH = "transformers"


def tune(network: Any) -> None:
    network.requires_grad_(True)
