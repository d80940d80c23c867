"""A file for each method. A project's own folder `methods/` holds files of the same kind; see docs/extending.md."""
