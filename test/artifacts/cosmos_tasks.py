"""Writes the Airflow tasks that Cosmos makes of each manifest, as JSON. Needs Airflow's venv.

usage: cosmos_tasks.py OUTPUT MANIFEST...
"""

import json
import sys
from pathlib import Path
from typing import Any

from cosmos import DbtDag, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import InvocationMode, LoadMode, SourceRenderingBehavior, TestBehavior

WAYS: dict[str, dict[str, Any]] = {
    "default": {},
    "build": {"test_behavior": TestBehavior.BUILD},
    "sources": {"source_rendering_behavior": SourceRenderingBehavior.WITH_TESTS_OR_FRESHNESS},
    "detached tests": {"should_detach_multiple_parents_tests": True},
    "selected": {"select": ["config.materialized:table+", "path:models/staging"]},
}


def describe(manifest: Path, options: dict[str, Any]) -> dict[str, Any]:
    dag = DbtDag(
        dag_id="project",
        project_config=ProjectConfig(manifest_path=manifest, project_name="project"),
        render_config=RenderConfig(load_method=LoadMode.DBT_MANIFEST, **options),
        execution_config=ExecutionConfig(
            dbt_project_path=manifest.parent, invocation_mode=InvocationMode.SUBPROCESS
        ),
        profile_config=ProfileConfig("project", "dev", manifest.with_name("profiles.yml")),
    )
    return {
        task.task_id: {
            "operator": type(task).__name__,
            "select": getattr(task, "select", None),
            "owner": task.owner,
            "upstream": sorted(task.upstream_task_ids),
        }
        for task in dag.tasks
    }


def main() -> None:
    output, *manifests = map(Path, sys.argv[1:])
    found = []
    for manifest in manifests:
        selectors = json.loads(manifest.read_text())["selectors"]
        ways = WAYS | {f"selector {name}": {"selector": name} for name in selectors}
        found.append({name: describe(manifest, options) for name, options in ways.items()})
    output.write_text(json.dumps(found))


if __name__ == "__main__":
    main()
