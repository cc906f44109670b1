"""An Airflow DAG of the TPC-H example. As a program, runs it once. Needs Airflow's venv.

The environment has the project's folder, the client, and the file for the tasks' states.
"""

import json
import os
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG
from cosmos import DbtTaskGroup, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import InvocationMode
from cosmos.profiles import PostgresUserPasswordProfileMapping

with DAG("tpch", default_args={"retries": 1, "retry_delay": timedelta(0)}) as dag:
    DbtTaskGroup(
        group_id="tpch",
        project_config=ProjectConfig(os.environ["PROJECT"], install_dbt_deps=False),
        profile_config=ProfileConfig(
            profile_name="tpch",
            target_name="prod",
            profile_mapping=PostgresUserPasswordProfileMapping("warehouse", {"schema": "tpch"}),
        ),
        execution_config=ExecutionConfig(
            dbt_executable_path=os.environ["CLIENT"], invocation_mode=InvocationMode.SUBPROCESS
        ),
        render_config=RenderConfig(
            select=["staging", "intermediate", "marts"],
            invocation_mode=InvocationMode.SUBPROCESS,
            enable_mock_profile=False,
        ),
    )

if __name__ == "__main__":
    tasks = dag.test(use_executor=True).get_task_instances()
    states = {task.task_id: [task.state, task.try_number] for task in tasks}
    Path(os.environ["STATES"]).write_text(json.dumps(states))
