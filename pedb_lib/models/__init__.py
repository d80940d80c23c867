"""Load a model and run token rows through it."""
