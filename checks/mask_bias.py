"""Measure what masking several positions in one pass does to pseudo-perplexity: `python checks/mask_bias.py`."""

import sys

from pedb_lib import Run, Study, WikiText
from pedb_lib.stats.bootstrap import estimate

MASKS = 16
TRIALS = {
    # Small enough to mask every position of its windows alone, which is the exact value.
    "google/bert_uncased_L-2_H-128_A-2": {"windows": 12},
    "google-bert/bert-base-uncased": {"windows": 8, "positions": MASKS},
}

for model in sys.argv[1:] or TRIALS:
    sample = TRIALS.get(model, {"windows": 8, "positions": MASKS})
    benchmarks = [WikiText(480, masks_per_pass=masks, **sample) for masks in (1, MASKS)]
    alone, together = (score.rows for score in Study().score([Run(model)], on=benchmarks))
    perplexity = benchmarks[0].metrics[0]
    bias, low, high = (100 * value / perplexity(alone) for value in estimate(perplexity, [together], [alone]))
    print(
        f"{model}, {alone.attrs['scored_tokens']:,} positions in {len(alone)} windows: {perplexity(alone):.3f} "
        f"one at a time, {perplexity(together):.3f} with {MASKS} a pass; bias {bias:+.1f}% [{low:+.1f}, {high:+.1f}]",
        flush=True,
    )
