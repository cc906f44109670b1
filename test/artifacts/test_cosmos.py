"""astronomer-cosmos makes the same Airflow tasks of our manifest as of dbt's."""

import json
import os
import subprocess
from pathlib import Path

from artifacts.peers import EVERY_KIND, dbt_artifacts, our_artifacts
from examples import EXAMPLES

PROJECTS = [EVERY_KIND, EXAMPLES / "shop", EXAMPLES / "lakehouse"]

SETTINGS = {
    "AIRFLOW__COSMOS__ENABLE_TELEMETRY": "false",
    "AIRFLOW__COSMOS__ENABLE_CACHE": "false",
    "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
}


def test_the_tasks_and_edges_are_the_same(tmp_path):
    manifests = []
    for writer in [dbt_artifacts, our_artifacts]:
        for project in PROJECTS:
            manifests.append(tmp_path / f"{writer.__name__}_{project.name}.json")
            manifests[-1].write_text(
                json.dumps(writer(project, ["manifest.json"])["manifest.json"])
            )

    (tmp_path / "profiles.yml").touch()
    output = tmp_path / "tasks.json"
    python = Path(os.environ["COSMOS_VENV"]) / "bin" / "python"
    subprocess.run(
        [python, Path(__file__).with_name("cosmos_tasks.py"), output, *manifests],
        env={**SETTINGS, "AIRFLOW_HOME": str(tmp_path / "airflow"), "PATH": os.environ["PATH"]},
        check=True,
    )

    found = json.loads(output.read_text())
    of_dbt, ours = found[: len(PROJECTS)], found[len(PROJECTS) :]
    assert ours == of_dbt
    assert all(ways["default"] and ways["selected"] for ways in ours)
    assert ours[0]["selector nightly"]
    assert ours[0]["default"]["broken_run"]["upstream"] == ["orders.test"]
