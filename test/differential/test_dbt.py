"""Builds the projects under projects/ with dbt and with the extension, run by run."""

import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from conformance.builders import Dbt, Transformer
from conformance.command import Command
from conformance.compare import compare
from conformance.project import Project

PROJECTS = Path(__file__).parent / "projects"


class Pair:
    def __init__(self, stack, name):
        self.stack = stack
        project = Project(PROJECTS / name)
        self.builders = [kind(stack, project, "template0") for kind in (Dbt, Transformer)]

    def adopt(self):
        """From now on the extension also builds on a copy of what dbt has built so far."""
        dbt = self.builders[0]
        self.builders.append(Transformer(self.stack, dbt.project, dbt.database))

    def execute(self, sql):
        for builder in self.builders:
            builder.execute(sql)

    def agree(self, line):
        """Returns how many nodes had each status, so that a test can tell that they ran."""
        dbt, *others = (builder.run(Command(line)) for builder in self.builders)
        for ours in others:
            assert compare(dbt, ours).different == {}
        return Counter(result.status for result in dbt.results.values())


@pytest.fixture
def pair():
    with ExitStack() as stack:
        yield lambda name: Pair(stack, name)


def test_incremental_models_and_snapshots(pair):
    both = pair("history")
    both.execute("""
        create table items (id int, label text, amount int, changed_at timestamp);
        insert into items values
            (1, 'a', 10, '2024-01-01'), (2, 'b', 20, '2024-01-01'), (3, 'c', 30, '2024-01-01');
        create table clock as select timestamp '2024-01-15' as moment;
        create table events as
        select id, current_date - 1 - id * interval '1 year' as happened_at, 0 as edits
        from generate_series(0, 3) id""")
    assert both.agree("build") == {"success": 14}
    both.adopt()
    both.builders[-1].adopts = True  # sync_all_columns is about to drop a column that dbt made

    both.execute("""
        update items set label = 'a2', amount = 11, changed_at = '2024-02-01' where id = 1;
        update items set amount = 21 where id = 2;
        delete from items where id = 3;
        insert into items values (4, 'd', 40, '2024-02-01');
        update clock set moment = '2024-02-15';
        update events set edits = 1""")
    assert both.agree("build") == {"success": 14}

    both.execute("""
        alter table items add note text default 'new';
        update items set changed_at = '2024-03-01' where id = 4;
        insert into items values (3, 'c', 30, '2024-03-01');
        delete from items where id = 2;
        update clock set moment = '2024-03-15'""")
    assert both.agree("build") == {"success": 13, "error": 1}
    assert both.agree("run --full-refresh -s replaced changes_refused") == {"success": 2}
    assert both.agree("source freshness") == {"warn": 1, "error": 1}


def test_contracts_grants_indexes_and_tests(pair):
    both = pair("promises")
    both.execute("create table stock as select unnest(array['nut', 'nut', 'bolt']) as kind")
    first = both.agree("build")
    assert first == {"success": 10, "pass": 5, "warn": 2, "fail": 2, "error": 2, "skipped": 2}

    both.execute("insert into stock values ('nut')")
    assert both.agree("build --vars '{readers: [pg_stat_scan_tables], bonus: 1}'") == first
    assert both.agree("run -s tally --vars '{indexed: total}'") == {"success": 3}


def test_what_dbt_made_follows_the_project_after_a_takeover(pair):
    both = pair("inherited")
    both.execute("create table numbers as select generate_series(1, 3) as id")
    whole = {"success": 6, "pass": 1}
    assert both.agree("build") == whole
    both.adopt()
    both.execute("delete from numbers where id = 3")
    assert both.agree("build") == whole
    assert both.agree("test") == {"success": 2, "pass": 1}

    variables = "kept_bound: 100"
    assert both.agree(f"run --full-refresh -s kept --vars '{{{variables}}}'") == {"success": 3}

    # For this one the contract changes on the day of the takeover.
    both.adopt()
    both.execute("insert into numbers values (50)")
    variables += ", bound: 100, key: [code, id], unique: [id]"
    assert both.agree(f"build --vars '{{{variables}}}'") == whole
    variables += ', about: "", documented: []'
    assert both.agree(f"build --vars '{{{variables}}}'") == whole


def test_packages_and_own_materializations(pair):
    both = pair("packaged")
    assert both.agree("build") == {"success": 5, "pass": 3, "no-op": 1}
    assert both.agree("run-operation add_row --args '{id: 9}'") == {}
    assert both.agree("run -s journal counted") == {"success": 2}


def test_replaced_macros(pair):
    both = pair("overridden")
    both.execute("""
        create table items (id int, label text, amount int, changed_at timestamp);
        insert into items select id, 'a', 1, '2024-01-01' from generate_series(1, 3) id;
        create table clock as select timestamp '2024-02-15' as moment""")
    assert both.agree("build") == {"success": 5}
    both.adopt()

    both.execute("""
        update items set label = 'b', amount = 2, changed_at = '2024-02-01' where id = 1;
        delete from items where id = 3;
        insert into items values (4, 'ignored', 4, '2024-02-01')""")
    assert both.agree("build") == {"success": 5}

    both.execute("alter table items add note text default 'new'")
    assert both.agree("build") == {"success": 5}


def test_what_dbt_1_12_added(pair):
    assert pair("newest").agree("build") == {"success": 7, "error": 1}


def test_selection(pair):
    both = pair("packaged")
    for options, count in [
        ("-s @inner_step", 7),
        ("-s 1+tag:mart --exclude test_name:unique", 6),
        ("-s base+1,config.materialized:view path:models/marts/answers.sql", 5),
        ("-s +exposure:report --indirect-selection buildable", 7),
        ("-s group:core packaged.marts.* --indirect-selection empty", 3),
        ("--selector upstream_models", 6),
        ("--selector careful", 3),
    ]:
        assert both.agree(f"ls {options}") == {"listed": count}, options


def test_the_report_tells_differences_from_what_dbt_does_not_repeat(tmp_path):
    project = tmp_path / "package" / "project"
    (project / "models").mkdir(parents=True)
    (project / "dbt_packages").mkdir()
    (project / "dbt_packages" / "outer").symlink_to("../..")
    for path, text in {
        "../dbt_project.yml": "name: outer",
        "dbt_project.yml": "{name: p, profile: p}",
        "packages.yml": "packages: [{local: ..}]",
        "profiles.yml": "p: {target: dev, outputs: {dev: {type: not_to_be_used}}}",
        "models/clock.sql": "select id, '{{ env_var('WORD') }}' as word, now() from public.raw",
        "models/spelled.sql": "select '{{ 'dbt' if submit_python_job else 'ours' }}' as who",
    }.items():
        (project / path).write_text(text)
    (tmp_path / "raw.sql").write_text("create table raw as select 1 as id")

    options = [project, "--setup", tmp_path / "raw.sql", "--env", "WORD=hello"]
    run = subprocess.run(
        [sys.executable, "-m", "conformance", *options],
        cwd=PROJECTS.parents[1],
        stdout=subprocess.PIPE,
        text=True,
    )
    assert run.returncode == 1
    assert [line.strip() for line in run.stdout.strip().splitlines()] == [
        "== dbt build",
        "Not compared, since two runs of dbt differ in it:",
        "analytics.clock",
        "now",
        "Different:",
        "analytics.spelled",
        "rows: 1 and 1, in who",
        "dbt:  row ('dbt',)",
        "ours: row ('ours',)",
        "2 nodes (2 success) and 3 relations: 1 different, 1 unstable",
    ]
