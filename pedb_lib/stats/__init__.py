"""From per-item scores to comparisons and contrasts, with intervals from one bootstrap. No torch."""
