"""The tool for users' own models: audit, compare, score and export. No section of the study imports it."""
