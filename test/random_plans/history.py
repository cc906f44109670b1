"""Edits a project again and again, and holds each plan against the build that follows it."""

import copy
from collections import Counter
from random import Random
from typing import Any

from database import Database
from random_plans.project import EDITS, SOURCES, Project

STEPS = 10
ACTIONS = {"build": "built", "maintain": "maintained", "reuse": "reused"}

COLUMNS = """
select relname,
  json_object_agg(attname, format_type(atttypid, atttypmod) order by attnum) as columns
from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
where relnamespace = to_regnamespace('p') and relkind in ('r', 'v', 'm') group by relname"""


class History:
    def __init__(self, db: Database, seed: str) -> None:
        self.db = db
        self.random = Random(seed)
        self.project = Project(self.random)
        self.counts: Counter[str] = Counter()
        self.log: list[str] = []
        self.rows = self.random.choice([5, 1200])  # only a node of many rows is maintained
        db.execute("drop schema if exists p, raw, outside cascade; create schema raw")
        db.execute("create schema outside")
        for table, columns in SOURCES.items():
            values = ", ".join(f"id as {column}" for column in columns)
            ids = f"generate_series(1, {self.rows}) id"
            db.execute(f"create table raw.{table} as select id, {values} from {ids}")

    def columns(self) -> dict[str, dict[str, str]]:
        return {row.relname: row.columns for row in self.db.query(COLUMNS)}

    def execute(self, statement: str) -> None:
        self.log.append(statement)
        self.db.execute(statement)

    def add_rows(self) -> None:
        self.rows += 1
        table = self.random.choice(list(SOURCES))
        values = ", ".join([str(self.rows)] * (len(SOURCES[table]) + 1))
        self.execute(f"insert into raw.{table} values ({values})")

    def add_outside_view(self) -> None:
        if relations := self.columns():
            name = self.random.choice(sorted(relations))
            column = self.random.choice(list(relations[name]))
            value = f"abs({column})" if "int" in relations[name][column] else column
            self.execute(
                f"create view outside.{self.project.fresh('v')} as select {value} from p.{name}"
            )

    def edit(self) -> None:
        for _ in range(self.random.choice([0, 1, 2, 3, 4])):
            edit = self.random.choice(EDITS)
            models = list(self.project.models.values())
            parents = [m for m in models if any(m.name in other.parents for other in models)]
            model = self.random.choice(models + parents * 2)
            self.log.append(f"{edit.__name__} {model.name}")
            edit(self.project, model)
        if self.random.random() < (0.8 if self.rows > 1000 else 0.2):
            self.add_rows()
        if self.random.random() < 0.4:
            self.add_outside_view()

    def options(self) -> dict[str, Any]:
        model = self.random.choice(list(self.project.models))
        choices: list[dict[str, Any]] = [
            {"selection": model},
            {"selection": f"{model}+"},
            {"full_refresh": True},
        ]
        return self.random.choice(choices) if self.random.random() < 0.25 else {}

    def check_outcome(self, plan: Any, result: Any, plans: dict[str, Any]) -> None:
        if result.status != "error":
            assert plan.error is None
        elif result.message.startswith("withheld"):
            tests = [test for test in plans.values() if f"test {test.name}" in result.message]
            assert any(test.error or test.action == "unknown" for test in tests)
        else:
            assert plan.error is not None
            # Which of several views a build meets first depends on the order of its workers.
            if not plan.breaks:
                assert plan.error.splitlines()[0] == result.message.splitlines()[0]
            self.counts["a view breaks" if plan.breaks else "an error"] += 1

    def check_action(self, plan: Any, result: Any) -> None:
        """No plan can see how many of its rows a parent keeps, or that a view's edit is undone."""
        if list(ACTIONS.values()).index(result.action) > list(ACTIONS).index(plan.action):
            assert plan.resource_type == "test" or self.kind_of(plan.name) != "view"
            assert " is built first, and may change" in plan.reason
            is_view = self.kind_of(plan.reason.removeprefix("p.").split()[0]) == "view"
            assert is_view == plan.reason.endswith("may change back")
            self.counts["spared by its parent's rows"] += 1
        elif (plan.action, result.action) == ("maintain", "built"):
            assert result.reason.endswith("too many rows changed")
            assert " is built first, and may change" in plan.reason
        else:
            assert ACTIONS[plan.action] == result.action
            self.counts[plan.action] += 1

    def kind_of(self, name: str) -> str:
        return self.project.models[name].kind if name in self.project.models else "seed"

    def check_columns(self, plan: Any, old: dict[str, str], new: dict[str, str]) -> None:
        changed = [name for name in old | new if old.get(name) != new.get(name)]
        assert plan.column_types == {n: {"old": old.get(n), "new": new.get(n)} for n in changed}
        assert plan.columns_added == [name for name in new if name not in old]
        assert plan.columns_removed == [name for name in old if name not in new]
        assert plan.columns_retyped == [name for name in new if name in old and name in changed]
        self.counts.update(
            kind for kind in ("added", "removed", "retyped") if getattr(plan, f"columns_{kind}")
        )

    def step(self) -> bool:
        """Returns whether the build succeeded."""
        files, options, before = self.project.files(), self.options(), self.columns()
        self.log.append(f"plan and build {options}")
        plans = {row.unique_id: row for row in self.db.call("plan", "p", files=files, **options)}
        assert self.columns() == before
        self.db.load("p", files)
        summary = self.db.build("p", raise_on_failure=False, threads=1, **options)
        results = {row.unique_id: row for row in self.db.call("results", "p")}
        after = self.columns()
        assert plans.keys() == results.keys()
        for unique_id, result in results.items():
            plan = plans[unique_id]
            if plan.action == "unknown" or result.status == "skipped":
                self.counts["skipped" if result.status == "skipped" else "unknown"] += 1
                continue
            try:
                self.check_outcome(plan, result, plans)
                if result.status != "error":
                    self.check_action(plan, result)
                    self.check_columns(plan, before.get(plan.name, {}), after.get(plan.name, {}))
            except AssertionError as error:
                texts = [f"{path}\n{text}" for path, text in files.items() if "seeds" not in path]
                self.log += [*texts, *map(str, plans.values()), f"before {before}"]
                raise AssertionError(f"{plan}\n{result}") from error
        return bool(summary.status == "success")

    def run(self) -> None:
        """After a failure the developer mends the project, or goes back to the last good one."""
        good = copy.deepcopy(self.project.models)
        for _ in range(STEPS):
            if self.step():
                good = copy.deepcopy(self.project.models)
            else:
                if self.random.random() < 0.5:
                    self.project.models = copy.deepcopy(good)
                self.project.mend()
                self.execute("drop schema outside cascade; create schema outside")
            self.edit()
