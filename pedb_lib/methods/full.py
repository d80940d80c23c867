"""Full fine-tuning: every weight is trained."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedModel

LABEL = "Full fine-tuning"
RATE = 5e-5  # this and the other methods' rates are Table 5's, for GPT-2 and gender
LOADS_WITH = "transformers"


def tune(network: "PreTrainedModel") -> None:
    """Make every weight trainable."""
    network.requires_grad_(True)
