"""Any models beside a baseline: `compare_models`, which `pedb compare` and its notebook call."""
