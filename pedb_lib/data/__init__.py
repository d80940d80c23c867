"""Name, fetch, check and read data sets and users' files."""
