"""BERT and its kin hold their head's bias twice: in the head's last layer, and in the module around that layer.

If the head is not tied to the input's table, the two versions of transformers disagree. Version 4 reads and saves the
outer bias, and version 5 the inner one, so each misreads what the other saved.
"""

from contextlib import suppress

from safetensors import safe_open
from torch import nn
from transformers import PreTrainedModel

from pedb_lib.models.source import ModelSource


def mend_head_bias(network: PreTrainedModel, source: ModelSource) -> set[str]:
    """Make both the bias that the checkpoint was saved with, and return their names. Other models are left alone."""
    name = _doubled_head(network)
    if name is None:
        return set()
    outer_name = name.rpartition(".")[0]
    outer = network.get_submodule(outer_name)
    with suppress(OSError), safe_open(source.file("model.safetensors"), "pt") as saved:
        if f"{name}.bias" in saved.keys():  # noqa: SIM118
            outer.bias.data.copy_(saved.get_tensor(f"{name}.bias"))
    network.get_submodule(name).bias = outer.bias
    return {f"{name}.bias", f"{outer_name}.bias"}


def part_head_bias(network: PreTrainedModel) -> None:
    """Give the last layer a copy of its own, so that both are saved and either version reads the right one."""
    if _doubled_head(network):
        head = network.get_output_embeddings()
        head.bias = nn.Parameter(head.bias.detach().clone(), requires_grad=False)


def _doubled_head(network: PreTrainedModel) -> str | None:
    """The name of the head's last layer, if that is untied and the module around it has a bias too."""
    head = network.get_output_embeddings()
    if getattr(head, "bias", None) is None or getattr(network.config, "tie_word_embeddings", False):
        return None
    name = next(name for name, module in network.named_modules() if module is head)
    outer_bias = getattr(network.get_submodule(name.rpartition(".")[0]), "bias", None)
    return name if outer_bias is not None and outer_bias.shape == head.bias.shape else None
