"""Run specifications, the store, statistics and the published figures."""
