"""Tables, figures and sentences made from data frames. No torch."""

from pedb_lib.display.evidence import Evidence, evidence_table, unless_too_short
from pedb_lib.display.figures import curves, dot_plot, removed_and_kept, trade_off
from pedb_lib.display.formats import change_text, signed
from pedb_lib.display.glossary import definitions
from pedb_lib.display.prose import (
    by_model,
    code,
    findings,
    movers,
    note,
    plain_method,
    plain_name,
    reading,
    scale,
    verdict,
)
from pedb_lib.display.scaling import against_tokens
from pedb_lib.display.selection import selection_plot, selection_table
from pedb_lib.display.tables import accuracy_table, effort_table, measures_table, results_table, table, targets_table
from pedb_lib.display.verdicts import answers, retests, tally, verdict_table, verdicts_in_brief
from pedb_lib.stats.claims import CLAIMS, PARAMETER_EFFICIENT, POST_HOC, Claim
from pedb_lib.support.wording import listed

__all__ = [
    "CLAIMS",
    "PARAMETER_EFFICIENT",
    "POST_HOC",
    "Claim",
    "Evidence",
    "accuracy_table",
    "against_tokens",
    "answers",
    "by_model",
    "change_text",
    "code",
    "curves",
    "definitions",
    "dot_plot",
    "effort_table",
    "evidence_table",
    "findings",
    "listed",
    "measures_table",
    "movers",
    "note",
    "plain_method",
    "plain_name",
    "reading",
    "removed_and_kept",
    "results_table",
    "retests",
    "scale",
    "selection_plot",
    "selection_table",
    "signed",
    "table",
    "tally",
    "targets_table",
    "trade_off",
    "unless_too_short",
    "verdict",
    "verdict_table",
    "verdicts_in_brief",
]
