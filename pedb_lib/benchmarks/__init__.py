"""The benchmarks, a file for each. A benchmark gives one row for each item, and a metric is a function of those rows.

`base` has the class that they all extend, `metric` the class of their metrics, and `registry` finds them by name.
Importing a benchmark never imports torch.
"""
