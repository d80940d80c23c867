"""What a command tells the study in a notebook that it executes. It travels in an environment variable."""

import json
import os
from dataclasses import asdict, dataclass, field

VARIABLE = "PEDB_STUDY"


@dataclass(frozen=True)
class JobConfig:
    revisions: dict[str, str] = field(default_factory=dict)  # each model's commit
    paths: dict[str, str] = field(default_factory=dict)  # local files or folders, in place of models or data sets
    reports: list[str] = field(default_factory=list)  # those whose scores count as done
    read_only: bool = False
    is_dry_run: bool = False
    report: str | None = None  # the one that is being made, for its front page

    def environment(self) -> dict[str, str]:
        """The variable from which `read_job_config` gets it back."""
        return {VARIABLE: json.dumps(asdict(self))}


def read_job_config() -> JobConfig | None:
    """None outside a job."""
    if VARIABLE not in os.environ:
        return None
    return JobConfig(**json.loads(os.environ[VARIABLE]))
