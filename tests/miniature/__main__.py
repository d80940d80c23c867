"""From `tests`, `python -m miniature DIR` writes the tiny models and data, and the profile DIR/test.yaml."""

import sys
from pathlib import Path

from miniature import build

folder = Path(sys.argv[1]).absolute()
folder.mkdir(parents=True)
build(folder)
print(folder / "test.yaml")
