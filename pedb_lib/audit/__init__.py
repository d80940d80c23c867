"""What the audit notebooks need beyond the study: a look at your inputs, and a model to take away."""

from pedb_lib.audit.card import card_code
from pedb_lib.audit.export import export_model
from pedb_lib.audit.inputs import Preview, category_for, preview, recognise
from pedb_lib.audit.pairs import left_out, moved_most

__all__ = ["Preview", "card_code", "category_for", "export_model", "left_out", "moved_most", "preview", "recognise"]
