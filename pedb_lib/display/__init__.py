"""Tables, figures and sentences made from data frames. No torch."""

from pedb_lib.display.figures import curves, dot_plot
from pedb_lib.display.prose import code, findings, note, scale, verdict
from pedb_lib.display.tables import results_table, table

__all__ = ["code", "curves", "dot_plot", "findings", "note", "results_table", "scale", "table", "verdict"]
