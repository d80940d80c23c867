"""Items in, one row per item out. A metric is a pure function of those rows."""
