"""What the audit notebooks need beyond the study: a look at your inputs, and a model to take away."""

from pedb_lib.tool.attempts import OPTIONAL, development_measures, gentlest_needed
from pedb_lib.tool.card import card_code, how_to_load, limits_of
from pedb_lib.tool.decisions import count_decisions
from pedb_lib.tool.export import export_model
from pedb_lib.tool.finding import Finding
from pedb_lib.tool.inputs import Preview, category_for, preview, recognise
from pedb_lib.tool.judges import judge, judge_encoder, judge_task
from pedb_lib.tool.measures import controlled_measures, corpus_measures, generations, real_text, wikitext_sample
from pedb_lib.tool.pairs import left_out, moved_most
from pedb_lib.tool.stereotype_finding import stereotype_finding
from pedb_lib.tool.task import check_options, task_benchmark
from pedb_lib.tool.task_finding import task_finding
from pedb_lib.tool.verdict import Check, Verdict

__all__ = [
    "OPTIONAL",
    "Check",
    "Finding",
    "Preview",
    "Verdict",
    "card_code",
    "category_for",
    "check_options",
    "controlled_measures",
    "corpus_measures",
    "count_decisions",
    "development_measures",
    "export_model",
    "generations",
    "gentlest_needed",
    "how_to_load",
    "judge",
    "judge_encoder",
    "judge_task",
    "left_out",
    "limits_of",
    "moved_most",
    "preview",
    "real_text",
    "recognise",
    "stereotype_finding",
    "task_benchmark",
    "task_finding",
    "wikitext_sample",
]
