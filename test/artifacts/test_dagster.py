"""dagster-dbt records the same of the shop example with our client as with dbt."""

import json
import os
import subprocess
from pathlib import Path

from artifacts.peers import prepared
from client import client_program, write_files
from conformance.builders import NO_TELEMETRY
from examples import EXAMPLES

CHECKS = """
models:
  - name: payments
    columns:
      - {name: order_id, data_tests: [unique, not_null]}
      - {name: paid_by, data_tests: [{unique: {config: {severity: warn}}}]}
  - name: store_sales
    columns:
      - name: category
        data_tests:
          - unique:
              name: sales_have_one_category
              config: {where: "{{ var('strict', 0) }} = 1"}
"""


def record(executable, scratch):
    home = write_files(scratch, {"dagster.yaml": "telemetry: {enabled: false}"})
    env = {**NO_TELEMETRY, "DAGSTER_DISABLE_TELEMETRY": "1", "DAGSTER_HOME": str(home)}
    with prepared(EXAMPLES / "shop") as (project, _):
        # To dbt, a source in another database is out of reach.
        sources = (project / "models/sources.yml").read_text().replace("database: iceberg", "")
        write_files(project, {"models/sources.yml": sources, "models/checks.yml": CHECKS})
        python = Path(os.environ["DAGSTER_VENV"]) / "bin" / "python"
        script = Path(__file__).with_name("dagster_events.py")
        subprocess.run(
            [python, script, home / "events.json", executable, project],
            env={**env, "PATH": os.environ["PATH"]},
            check=True,
        )
    return json.loads((home / "events.json").read_text())


def test_the_materializations_and_checks_are_the_same(tmp_path):
    ours = record(client_program(), tmp_path / "ours")
    assert ours == record(Path(os.environ["DAGSTER_VENV"]) / "bin" / "dbt", tmp_path / "dbt")

    assert ours["all"]["success"] and len(ours["all"]["materializations"]) == 8
    assert len(ours["all"]["checks"]) == 4 and ours["all"]["observations"]
    assert ours["all"]["checks"]["unique_payments_paid_by"][1:3] == [False, "WARN"]
    for name, checks in ("subset", 3), ("without checks", 0):
        assert list(ours[name]["materializations"]) == ["marts/payments"]
        assert len(ours[name]["checks"]) == checks
    failing = ours["failing check"]
    assert not failing["success"] and not failing["materializations"]
    assert failing["checks"]["sales_have_one_category"][1:3] == [False, "ERROR"]
