"""A file for each objective: what a tuning method trains on, and its loss. See docs/extending.md."""
