"""Plumbing that every other folder may use. Nothing here knows about bias or about models."""
