"""The types of options that several benchmarks share. `Benchmark` checks each option against its field's type."""

from typing import Annotated, Literal

from pydantic import Field

Split = Literal["dev", "test"]
Sample = Annotated[int, Field(ge=2)]  # an interval needs two items
Share = Annotated[int | float, Field(gt=0, le=1)]  # 1 is not made 1.0, which would give another key
