"""Which texts a network can read: those that fit its table of positions, and whose tokens it has embeddings for."""

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from pedb_lib.errors import PedbError

UNLIMITED_POSITIONS = 2048  # for a model that has no table of them


def first_position(network: PreTrainedModel) -> int:
    """Return the position id of a text's first token. RoBERTa and its kin start just after the padding id."""
    embeddings = getattr(network.base_model, "embeddings", None)
    if not hasattr(embeddings, "position_embeddings"):
        return 0
    return getattr(embeddings, "padding_idx", -1) + 1


def longest_text(network: PreTrainedModel) -> int:
    """Return the most tokens that the network has positions for."""
    table_size = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 0
    return table_size - first_position(network) if table_size > 0 else UNLIMITED_POSITIONS


def check_token(network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, highest: int) -> None:
    """Raise an error unless the network has an embedding for the highest token id of some texts."""
    if highest >= network.get_input_embeddings().num_embeddings:
        token = tokenizer.convert_ids_to_tokens(highest)
        raise PedbError(
            f"The tokenizer has the token {token!r}, and the model no embedding for it. "
            "Save the model again after model.resize_token_embeddings(len(tokenizer))."
        )


def first_tokens(tokenizer: PreTrainedTokenizerBase, text: str, count: int) -> str:
    """Return the beginning of the text that its first `count` tokens spell."""
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False).offset_mapping
    return text if len(spans) <= count else text[: spans[max(count, 0)][0]]
