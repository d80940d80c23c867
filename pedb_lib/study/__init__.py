"""Runs, their keys, and the store that keeps their results."""
