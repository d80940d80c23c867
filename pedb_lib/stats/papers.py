"""The figures of Xie & Lukasiewicz (2023), Tables 1–6, and of Dolci (2022), Table II."""

from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import check_choice
from pedb_lib.models.source import paper_name
from pedb_lib.study.runs import Run


def published(table: int | str, setting: str = "") -> pd.DataFrame:
    """Table 1 to 6, or "dolci". A setting is a bias type in Tables 2 and 5, "winobias" in 5, and a corpus in 6."""
    text = dict.fromkeys(("table", "setting", "stars"), str)
    figures = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=text).fillna({"setting": "", "stars": ""})
    check_choice("published table", str(table), figures.table.unique())
    figures = figures[figures.table == str(table)]
    check_choice(f"setting of Table {table}", setting, figures.setting.unique())
    return figures[figures.setting == setting].drop(columns=["table", "setting"]).reset_index(drop=True)


def published_figure(run: Run, metric: Metric, table: pd.DataFrame | None) -> dict[str, Any]:
    if table is None or not run.is_plain:
        return {}
    found = table[(table.model == paper_name(run.model)) & (table.method == run.method) & (table.metric == metric.name)]
    if found.empty:
        return {}
    figure = found.iloc[0]
    size = figure["size"] if figure["size"] != run.size else float("nan")  # only where the paper's l or r is not ours
    return {
        "published": figure.value,
        "published_sd": figure.sd,
        "published_stars": figure.stars,
        "published_size": size,
    }
