"""Tables, figures and sentences made from data frames. No torch."""

from pedb_lib.display.claims import Claim, Evidence, evidence_table, verdict_table
from pedb_lib.display.figures import curves, dot_plot, trade_off
from pedb_lib.display.prose import code, findings, note, scale, verdict
from pedb_lib.display.tables import change_text, effort_table, results_table, table

__all__ = [
    "Claim",
    "Evidence",
    "change_text",
    "code",
    "curves",
    "dot_plot",
    "effort_table",
    "evidence_table",
    "findings",
    "note",
    "results_table",
    "scale",
    "table",
    "trade_off",
    "verdict",
    "verdict_table",
]
