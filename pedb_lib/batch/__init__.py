"""Profiles, notebook execution and HTML reports."""
