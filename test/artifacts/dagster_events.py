"""Writes what Dagster records of a dbt project, as JSON. Needs Dagster's venv.

usage: dagster_events.py OUTPUT EXECUTABLE PROJECT
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import DbtCliResource, dbt_assets

PAYMENTS = dg.AssetKey(["marts", "payments"])
SALES = dg.AssetKey(["marts", "store_sales"])
FAILING = dg.AssetCheckKey(SALES, "sales_have_one_category")

SELECTIONS = {
    "all": dg.AssetSelection.all(),
    "subset": dg.AssetSelection.assets(PAYMENTS),
    "without checks": dg.AssetSelection.assets(PAYMENTS).without_checks(),
    "failing check": dg.AssetSelection.checks(FAILING),
}


def metadata(event: Any) -> dict[str, Any]:
    """The value of each entry, unless it differs from run to run."""
    changing = {"invocation_id", "Execution Duration"}
    return {
        key: bool(entry.value) if key in changing else entry.value
        for key, entry in event.metadata.items()
    }


def recorded(result: Any) -> dict[str, Any]:
    made = [
        e.event_specific_data.materialization for e in result.get_asset_materialization_events()
    ]
    seen = [e.event_specific_data.asset_observation for e in result.get_asset_observation_events()]
    return {
        "success": result.success,
        "materializations": {e.asset_key.to_user_string(): metadata(e) for e in made},
        "observations": {e.asset_key.to_user_string(): metadata(e) for e in seen},
        "checks": {
            e.check_name: [e.asset_key.to_user_string(), e.passed, e.severity.value, metadata(e)]
            for e in result.get_asset_check_evaluations()
        },
    }


def main() -> None:
    output, executable, project = sys.argv[1:]
    resource = DbtCliResource(project_dir=project, dbt_executable=executable)
    parsed = resource.cli(["parse", "--quiet"], target_path=Path("target")).wait()
    variables: dict[str, Any] = {}

    def shop(context, dbt: DbtCliResource) -> Iterator[Any]:  # type: ignore[no-untyped-def]
        yield from dbt.cli(["build", "--vars", json.dumps(variables)], context=context).stream()

    assets = dbt_assets(manifest=parsed.target_path / "manifest.json")(shop)
    found = {
        "graph": sorted(f"{s.key} {sorted(str(d.asset_key) for d in s.deps)}" for s in assets.specs)
    }
    runs = {}
    for name, selection in SELECTIONS.items():
        variables["strict"] = int(name == "failing check")
        result = dg.materialize(
            [assets], selection=selection, resources={"dbt": resource}, raise_on_error=False
        )
        runs[name] = recorded(result)
    Path(output).write_text(json.dumps(found | runs))


if __name__ == "__main__":
    main()
