"""Writes what Cosmos reads from a build's logs, as JSON. Needs Airflow's venv.

usage: cosmos_log.py OUTPUT PROJECT JSON_LOG TEXT_LOG
"""

import json
import sys
from pathlib import Path
from typing import Any

from cosmos.dbt.parser.output import extract_log_issues, parse_number_of_warnings_subprocess
from cosmos.hooks.subprocess import FullOutputSubprocessResult
from cosmos.operators._watcher.base import store_dbt_resource_status_from_log


class TaskInstance:
    """Keeps what the watcher's producer tells the tasks that wait for each node."""

    def __init__(self) -> None:
        self.xcom: dict[str, Any] = {}

    def xcom_push(self, key: str, value: Any) -> None:
        self.xcom[key] = value

    def xcom_pull(self, key: str, **_: Any) -> Any:
        return self.xcom.get(key)


def main() -> None:
    output, project, json_log, text_log = map(Path, sys.argv[1:])
    task = TaskInstance()
    skipped: set[str] = set()
    for line in json_log.read_text().splitlines():
        extra = {"context": {"ti": task}, "project_dir": str(project)}
        store_dbt_resource_status_from_log(line, extra, upstream_failure_skipped_ids=skipped)

    lines = text_log.read_text().splitlines()
    warnings = parse_number_of_warnings_subprocess(FullOutputSubprocessResult(0, lines[-1], lines))
    output.write_text(json.dumps([task.xcom, warnings, extract_log_issues(lines)]))


if __name__ == "__main__":
    main()
