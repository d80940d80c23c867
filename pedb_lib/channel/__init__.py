"""The distilled mirror's channel, which carries words' groups to the listed words' logits. See docs/mirror.md."""
