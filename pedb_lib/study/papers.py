"""The figures as published: Tables 1–6 of Xie & Lukasiewicz (2023), and Table II of Dolci (2022)."""

from pathlib import Path

import pandas as pd

from pedb_lib.errors import check_choice


def published(table: int | str, setting: str = "") -> pd.DataFrame:
    """Table 1 to 6, or "dolci". A setting is a bias type in Tables 2 and 5, "winobias" in 5, and a corpus in 6."""
    text = dict.fromkeys(("table", "setting", "stars"), str)
    figures = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=text).fillna({"setting": "", "stars": ""})
    check_choice("published table", str(table), figures.table.unique())
    figures = figures[figures.table == str(table)]
    check_choice(f"setting of Table {table}", setting, figures.setting.unique())
    return figures[figures.setting == setting].drop(columns=["table", "setting"]).reset_index(drop=True)
