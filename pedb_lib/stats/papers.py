"""The figures of Xie & Lukasiewicz (2023), Tables 1–6, and of Dolci (2022), Table II."""

import math
from pathlib import Path
from typing import TypedDict

import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import check_choice
from pedb_lib.models.source import paper_name
from pedb_lib.study.runs import Run


class PublishedFigure(TypedDict, total=False):
    """The columns of `compare`'s result that come from a paper."""

    published: float
    published_sd: float
    published_stars: str
    published_size: float  # only where the paper's l or r is not ours


def published(table: int | str, setting: str = "") -> pd.DataFrame:
    """Return one of the papers' tables, for `compare(scores, published=...)` or `Means`.

    `table` is a number from 1 to 6, or "dolci". `setting` picks a part of it: a bias type in Tables 2 and 5, "winobias"
    in Table 5, and a corpus in Table 6. The frame has a row for each figure, and the columns `model`, `method`, `size`
    (the paper's l or r), `metric`, `value`, `sd` and `stars` (the paper's marks of significance).
    """
    file = Path(__file__).with_name("published.csv")
    figures = pd.read_csv(file, dtype={"table": str, "setting": str, "stars": str})
    figures = figures.fillna({"setting": "", "stars": ""})
    check_choice("published table", str(table), figures.table.unique())
    figures = figures[figures.table == str(table)]
    check_choice(f"setting of Table {table}", setting, figures.setting.unique())
    figures = figures[figures.setting == setting]
    return figures.drop(columns=["table", "setting"]).reset_index(drop=True)


def published_figure(run: Run, metric: Metric, table: pd.DataFrame | None) -> PublishedFigure:
    """Look up a run's figure in a table from `published`. The result is empty if the paper did not make that run."""
    if table is None or not run.is_plain:
        return {}
    found = table[(table.model == paper_name(run.model)) & (table.method == run.method) & (table.metric == metric.name)]
    if found.empty:
        return {}
    figure = found.iloc[0]
    return {
        "published": figure.value,
        "published_sd": figure.sd,
        "published_stars": figure.stars,
        "published_size": math.nan if figure["size"] == run.size else figure["size"],
    }
