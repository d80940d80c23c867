"""The model as it is: the baseline of every comparison."""

LABEL = "Original"
