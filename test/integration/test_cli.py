"""The command-line client against a server."""

import json
import os
import pty
import signal

import pytest

from client import Client, write_files

MODELS = {
    "seeds/prices.csv": "id,price\n1,10\n2,20\n",
    "models/staging/items.sql": "select * from {{ ref('prices') }}",
    "models/total.sql": "select sum(price) as total from {{ ref('items') }}",
    "models/schema.yml": "models: [{name: items, columns: [{name: id, data_tests: [unique]}]}]",
}
WAITING = {"models/slow.sql": "{{ config(materialized='table') }} select 1 from pg_sleep(600)"}
SLEEPERS = (
    "select count(*) = %s from pg_stat_activity"
    " where wait_event = 'PgSleep' and datname = current_database()"
)


@pytest.fixture
def cli(db, tmp_path):
    return Client(tmp_path, db.name)


def profiles(default="dev", **targets):
    outputs = {name: {"type": "postgres", **keys} for name, keys in targets.items()}
    return {"profiles.yml": json.dumps({"shop": {"target": default, "outputs": outputs}})}


def stored_files(db):
    return {row.path for row in db.query("select path from transformer_catalog.file")}


def shown(cli, query, *flags, **env):
    return json.loads(cli.run("show", "--inline", query, "-o", "json", *flags, **env))["show"]


def test_build_uses_workers_and_writes_dbts_files(db, cli):
    cli.write(MODELS)
    output = cli.run("build")

    assert "4/4 success model total" in output
    assert "caller's transaction" not in output
    assert "\033" not in output
    assert db.one("select total from shop.total") == 30
    assert "model.shop.total" in cli.artifact("manifest.json")["nodes"]
    statuses = [result["status"] for result in cli.artifact("run_results.json")["results"]]
    assert sorted(statuses) == ["pass", "success", "success", "success"]
    compiled = cli.folder / "target/compiled/shop/models"
    assert '"shop"."prices"' in (compiled / "staging/items.sql").read_text()
    assert (compiled / "schema.yml/unique_items_id.sql").exists()


def test_each_command_runs_its_own_nodes(db, cli):
    cli.write(MODELS)
    cli.write({
        "snapshots/history.sql": """{% snapshot history %}
            {{ config(unique_key='id', strategy='check', check_cols='all') }}
            select * from {{ ref('prices') }} {% endsnapshot %}"""
    })  # fmt: skip
    for arguments, names in [
        (["seed"], {"prices"}),
        (["run", "-s", "items", "total", "--threads=1"], {"items", "total"}),
        (["-x", "run", "-m", "items", "-m", "total", "--exclude", "items"], {"total"}),
        (["test", "--full-tests"], {"unique_items_id"}),
        (["snapshot"], {"history"}),
        (["build", "-sitems", "--indirect-selection", "empty"], {"items"}),
    ]:
        cli.run(*arguments)
        assert set(db.statuses("shop")) == names


def test_a_failure_is_explained_and_can_be_retried(db, cli):
    cli.write({**MODELS, "models/total.sql": "select\n  cost\nfrom {{ ref('items') }}"})
    output = cli.run("build", code=1)
    assert "error in model total (models/total.sql)" in output
    assert 'column "cost" does not exist' in output
    assert "line 2 of the compiled SQL: cost" in output

    cli.write(MODELS)
    cli.run("retry")
    assert db.statuses("shop") == {"total": "success"}


def test_a_failed_test_shows_rows(cli):
    cli.write({**MODELS, "seeds/prices.csv": "id,price\n7,1\n7,2\n"})
    output = cli.run("build", code=1)
    assert "fail in test unique_items_id (models/schema.yml)" in output
    assert '"unique_field": 7' in output


def test_a_project_that_does_not_parse_is_a_refused_run_and_leaves_the_deployed_one(db, cli):
    cli.write(MODELS)
    cli.run("seed")
    cli.write({"models/broken.sql": "select\n{{ ref('itms') }}"})
    errors = cli.run("build", code=2)
    assert "models/broken.sql, line 2" in errors
    assert '"items"' in errors
    assert "models/broken.sql, line 2" in db.one(
        "select refusal from transformer_catalog.runs where status = 'error' and version = 2"
    )
    assert db.build("shop").passed == 4


def test_adopt_takes_over_a_table_that_the_target_did_not_build(db, cli):
    db.execute("create schema shop; create table shop.orders as select 'theirs' as note")
    cli.write({"models/orders.sql": "{{ config(materialized='table') }} select 1 as n"})
    assert "adopt" in cli.run("build", code=1)
    assert db.one("table shop.orders") == "theirs"
    cli.run("build", "--adopt")
    assert db.one("table shop.orders") == 1


def test_warnings_are_shown_once_with_their_place_and_fail_nothing(cli):
    cli.write({
        "dbt_project.yml": "name: shop\nmodels: {shop: {nowhere: {+materialized: table}}}",
        "models/a.sql": "{{ exceptions.warn('careful') }} select 1",
    })  # fmt: skip
    process = cli.start("build")
    output, errors = process.communicate()
    assert process.returncode == 0
    assert "1 passed, 2 warned" in output
    assert errors.count("applies to nothing") == 1
    assert errors.count("warning: careful\nCONTEXT: models/a.sql, line 1") == 1


def test_full_refresh_by_flag_or_variable(db, cli):
    cli.write({"models/log.sql": "{{ config(materialized='incremental') }} select 1 as n"})
    for flags, env, rows in [
        ([], {}, 1),
        (["--no-full-refresh"], {"DBT_FULL_REFRESH": "true"}, 2),
        (["-f"], {}, 1),
        ([], {"DBT_FULL_REFRESH": "1"}, 1),
    ]:
        cli.run("run", *flags, **env)
        assert db.one("select count(*) from shop.log") == rows


def test_ls(cli):
    cli.write({
        **MODELS,
        "models/sources.yml": "sources: [{name: raw, tables: [{name: events}]}]",
        "analyses/idea.sql": "select 1",
    })  # fmt: skip
    assert cli.run("ls").split() == [
        "shop.staging.items",
        "shop.total",
        "shop.prices",
        "source:shop.raw.events",
        "shop.unique_items_id",
    ]
    listed = cli.run("list", "--resource-type", "source", "analysis", "--output", "name")
    assert listed.split() == ["idea", "raw.events"]
    assert cli.run("ls", "-m", "items", "-o", "path") == "models/staging/items.sql\n"
    row = cli.run("ls", "-s", "total", "-o", "json", "--output-keys", "name", "config.materialized")
    assert json.loads(row) == {"name": "total", "config.materialized": "view"}


def test_commands_that_look_deploy_nothing(db, cli):
    cli.write(MODELS)
    cli.run("build")
    before = stored_files(db)
    cli.write({"models/draft.sql": "select id, 'é😀' as note from {{ ref('items') }} order by 1;"})

    assert f'"{db.name}"."shop"."items"' in cli.run("compile", "-s", "draft")
    assert (cli.folder / "target/compiled/shop/models/draft.sql").exists()
    assert cli.run("compile", "--inline", "select {{ 1 + 1 }}") == "select 2\n"
    table = cli.run("show", "-s", "draft", "--limit", "1")
    assert "1  | é😀" in table and "(1 row)" in table
    assert len(shown(cli, "select generate_series(1, 9)")) == 5
    assert len(shown(cli, "select generate_series(1, 9)", "--limit", "-1")) == 9
    cli.run("parse")
    assert "model.shop.draft" in cli.artifact("manifest.json")["nodes"]
    cli.run("docs", "generate")
    assert "model.shop.total" in cli.artifact("catalog.json")["nodes"]
    assert "draft" in (cli.folder / "target/index.html").read_text()
    assert "models/total.sql: error: " in cli.run("check", code=1)
    assert stored_files(db) == before


def test_source_freshness(db, cli):
    db.execute("create table events as select now() - interval '2 days' as at")
    source = """sources: [{name: public, loaded_at_field: at, tables: [{name: events}],
        freshness: {error_after: {count: 1, period: day}}}]"""
    cli.write(
        {"models/s.yml": source, "models/a.sql": "select * from {{ source('public', 'events') }}"}
    )
    cli.run("source", "freshness", code=1)
    assert cli.artifact("sources.json")["results"][0]["status"] == "error"
    assert cli.artifact("sources.json")["results"][0]["max_loaded_at"].endswith("+00:00")
    cli.run("build", "--require-fresh", code=1)
    assert db.statuses("shop")["a"] == "skipped"


def test_run_operation(cli):
    cli.write({"macros/m.sql": "{% macro greet(who) %}{{ print('hi ' ~ who[1]) }}{% endmacro %}"})
    assert cli.run("-q", "run-operation", "greet", "--args", "{who: [a, b]}") == "hi b\n"
    cli.run("run-operation", "greet", code=1)
    assert 'no macro "absent"' in cli.run("run-operation", "absent", code=2)


def test_vars_are_yaml(cli):
    given = "{v: [1, '1', -.5, 1., 010, 1_000, yes, ~, 1.2.3, é, &x {a: 1}, {<<: *x, b: 2}]}"
    assert cli.run("compile", "--vars", given, "--inline", "{{ var('v') }}") == (
        "[1, '1', '-.5', 1.0, 8, 1000, True, None, '1.2.3', 'é', {'a': 1}, {'a': 1, 'b': 2}]\n"
    )


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["build", "--no-such-flag"], {}, '"--no-such-flag" is not supported'),
        (["build"], {"DBT_UPLOAD_TO_ARTIFACTS_INGEST_API": "1"}, "cloud is not supported"),
        (["build"], {"DBT_FULL_REFRESH": "maybe"}, "must be true or false"),
        (["run", "--resource-type", "seed"], {}, "does not take the flag"),
        (["build", "total"], {}, 'unexpected argument "total"'),
        (["build", "-s"], {}, "needs a value"),
        (["build", "--threads", "0"], {}, "positive integer"),
        (["build", "--vars", "a:1"], {}, "a space after the colon"),
        (["build", "--vars", "&a [*a]"], {}, "nested too deeply"),
        (["build", "--profiles-dir", "."], {}, "has no profiles.yml"),
        (["deploy"], {"PGDATABASE": "template1"}, "CREATE EXTENSION"),
        (["ls", "--resource-type", "table"], {}, "resource types"),
        (["docs", "print"], {}, 'no command "docs print"'),
    ],
)
def test_what_cannot_be_honoured_is_refused(db, cli, arguments, env, message):
    assert message in cli.run(*arguments, code=2, **env)
    assert stored_files(db) == set()


def test_only_the_projects_files_are_sent(db, cli, tmp_path):
    # The server drops unwanted files itself. One that is not text shows if the client reads it.
    cli.write({"dbt_project.yml": "name: shop\nmodel-paths: [.]", "a.sql": "select 1"})
    cli.write({".env": "PASSWORD=hunter2"})
    for path in ["env/pyvenv.cfg", "env/lib/x.py", "target/x.sql", "logs/x.md", "x.pem"]:
        cli.write({path: ""})
        (cli.folder / path).write_bytes(b"\xff")
    cli.run("run")
    assert stored_files(db) == {"dbt_project.yml", "a.sql"}

    link = cli.folder / "b.sql"
    for destination, message in [
        (write_files(tmp_path, {"other.sql": "select 1"}) / "other.sql", "link to outside"),
        (".env", "no part of a dbt project"),
        (".", "a folder that contains it"),
    ]:
        link.symlink_to(destination)
        assert message in cli.run("run", code=2)
        link.unlink()
    link.write_bytes(b"select\n'\xe9'")
    assert "Line 2 has the byte 0xe9" in cli.run("run", code=2)


def test_only_named_variables_and_no_credentials_are_sent(db, cli):
    db.execute(f"alter database {db.name} set log_statement = 'all'")
    secret = "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
    cli.write({
        **profiles(dev={"schema": "s", "password": secret}, old={"password": "hunter-file"}),
        "models/a.sql": """-- env_var('DBT_ENV_SECRET_PASSWORD')
            select '{{ env_var("REGION") }} {{ env_var('TIER' ~ '_1') }}' as v""",
        "models/b.sql": "{% set name = 'COMPUTED' %} select '{{ env_var(name) }}' as v",
    })  # fmt: skip
    env = {"REGION": "visible-eu", "TIER_1": "gold", "COMPUTED": "yes", "OTHER": "hunter-other"}
    cli.run("run", "--env", "TIER_1", DBT_ENV_SECRET_PASSWORD="hunter-env", **env)

    assert db.one("select a.v || ' ' || b.v from s.a, s.b") == "visible-eu gold yes"
    with open(f"{os.environ['TRANSFORMER_CLUSTER']}/server/log", errors="replace") as log:
        received = log.read()
    assert "visible-eu" in received
    assert "hunter-" not in received

    cli.write(profiles(dev={"schema": secret}))
    assert "cannot read secret" in cli.run("run", code=2, DBT_ENV_SECRET_PASSWORD="x")


@pytest.mark.parametrize(
    "call",
    [
        "{{ env_var('MASK_' ~ 'PROD', 'false') }}",
        "{{ env_var('%s_PROD' % 'MASK', 'false') }}",
        "{{ env_var(var('switch'), 'false') }}",
        "{% set read = env_var %}{{ read('MASK_PROD', 'false') }}",
    ],
)
def test_a_variable_that_is_set_never_gives_way_to_the_default(db, cli, call):
    cli.write({
        "dbt_project.yml": "name: shop\nvars: {switch: MASK_PROD}",
        "models/a.sql": f"select {call} as is_masked",
    })  # fmt: skip
    assert "--env MASK_PROD" in cli.run("run", code=2, MASK_PROD="true")
    cli.run("run", "--env", "MASK_PROD", MASK_PROD="true")
    assert db.one("table shop.a") is True
    cli.run("run")
    assert db.one("table shop.a") is False


def test_mappings_in_vars_and_args_keep_their_keys(db, cli):
    given = "{tiers: {silver: 10, gold: [{2: b, '3': c, 1: a}], true: {zz: 1, a: 2}}}"
    printed = "{'silver': 10, 'gold': [{2: 'b', '3': 'c', 1: 'a'}], True: {'zz': 1, 'a': 2}}"
    cli.write({
        "models/a.sql": "select $${{ var('tiers') }}$$ as tiers from public.late",
        "macros/tell.sql": "{% macro tell(tiers) %}{{ print(tiers) }}{% endmacro %}",
    })  # fmt: skip
    assert printed in cli.run("run-operation", "tell", "--args", given)

    cli.run("run", "--vars", given, code=1)
    assert set(cli.artifact("run_results.json")["args"]["vars"]["tiers"]["true"]) == {"zz", "a"}
    db.execute("create table late as select")
    cli.run("retry")
    assert db.one("table shop.a") == printed


def test_a_secret_var_is_in_nothing_that_is_printed_or_written(cli):
    secret = "{{ var('DBT_ENV_SECRET_x') }}"
    cli.write({
        "models/fine.sql": f"""{{{{ config(meta={{'key': var('DBT_ENV_SECRET_x')}}) }}}}
            {{{{ log(var('DBT_ENV_SECRET_x'), true) }}}} select '{secret}' as word""",
        "models/broken.sql": f"select '{secret}'::int",
        "tests/failing.sql": "select * from {{ ref('fine') }}",
        "macros/tell.sql": """{% macro tell() %}{{ exceptions.warn(var('DBT_ENV_SECRET_x')) }}
            {{ exceptions.raise_compiler_error(var('DBT_ENV_SECRET_x')) }}{% endmacro %}""",
    })  # fmt: skip
    for command in (
        "build", "retry", "compile -s fine", "show -s fine", "ls -o json", "docs generate",
        "run-operation tell",
    ):  # fmt: skip
        process = cli.start(*command.split(), "--vars", "{DBT_ENV_SECRET_x: hunter2}")
        seen = "".join(process.communicate())
        files = [path for path in (cli.folder / "target").rglob("*") if path.is_file()]
        seen += "".join(path.read_text() for path in files)
        assert process.returncode in (0, 1), seen
        assert "hunter2" not in seen, command
        assert "*****" in seen, command


def test_variables_for_metadata_are_sent(cli):
    query = "select '{{ dbt_metadata_envs.JOB }}' job"
    assert shown(cli, query, DBT_ENV_CUSTOM_ENV_JOB="nightly") == [{"job": "nightly"}]
    query = "select '{{ dbt_metadata_envs | join }}' names"
    assert shown(cli, query, DBT_ENV_CUSTOM_ENV_Z="1", DBT_ENV_CUSTOM_ENV_A="2") == [
        {"names": "ZA"}
    ]


def test_a_secret_var_is_not_in_the_clients_own_messages(cli):
    secret = "{{ var('DBT_ENV_SECRET_x') }}"
    for key in ("dbname", "role", "schema"):
        cli.write(profiles(dev={"schema": "s", key: secret}))
        errors = cli.run("run", "--vars", "{DBT_ENV_SECRET_x: hunter2}", code=2)
        assert "hunter2" not in errors
        assert ("cannot read secret var" if key == "schema" else '"*****" does not exist') in errors


def test_the_profile_connects(db, cli, new_role):
    role = new_role("analyst", "nologin")
    profile = f"""
        base: &base
          type: postgres
          host: "{{{{ env_var('DB_HOST') }}}}"
          port: "{{{{ env_var('DB_PORT', '{os.environ["PGPORT"]}') | as_number }}}}"
          dbname: {db.name}
        shop:
          target: "{{{{ var('stage', default='dev') }}}}"
          outputs:
            dev:
              <<: *base
              schema: "dbt_{{{{ env_var('WHO') | lower | replace('.', '_') ~ 2 }}}}"
              role: {role}
              search_path: elsewhere
        """
    write_files(cli.home, {".dbt/profiles.yml": profile})
    env = {"DB_HOST": os.environ["PGHOST"], "WHO": "A.B", "PGDATABASE": "template1"}
    query = "select current_user::text u, current_setting('search_path') p, '{{ target.schema }}' s"

    assert shown(cli, query, **env) == [{"u": role, "p": "elsewhere", "s": "dbt_a_b2"}]
    cli.write({"models/a.sql": "select missing"})
    assert "error in model a (models/a.sql)" in cli.run("run", code=1, **env)
    assert 'variable "WHO" is not set' in cli.run("run", code=2)
    assert 'no target "prod"\nDETAIL: It has "dev".' in cli.run("run", "-t", "prod", code=2)


def test_profiles_are_found_in_dbts_order(cli, tmp_path):
    def schema(*flags, **env):
        return cli.run("compile", "--inline", "{{ target.schema }}", *flags, **env).strip()

    write_files(cli.home / ".dbt", profiles(dev={"schema": "home"}))
    assert schema() == "home"
    cli.write(profiles(dev={"schema": "here"}))
    assert schema() == "here"
    for name in ("variable", "flag"):
        write_files(tmp_path / name, profiles(dev={"schema": name}))
    assert schema(DBT_PROFILES_DIR="../variable") == "variable"
    assert schema("--profiles-dir", "../flag", DBT_PROFILES_DIR="../variable") == "flag"
    cli.write({"profiles.yml": "other: {outputs: {default: {type: postgres, schema: other}}}"})
    assert schema("--profile", "other") == "other"


def test_another_warehouses_connection_is_not_used(db, cli):
    cli.write(profiles(dev={"type": "snowflake", "schema": "s", "user": "no_such_role"}))
    assert shown(cli, "select current_user::text u") == [{"u": os.environ["PGUSER"]}]


def test_targets_and_colleagues_keep_their_own_files(db, tmp_path):
    for number, (target, schema) in enumerate([("dev", "one"), ("dev", "two"), ("prod", "live")]):
        cli = Client(tmp_path / schema, db.name)
        cli.write(
            {"models/a.sql": f"select {number} n", **profiles(**{target: {"schema": schema}})}
        )
        cli.run("run", "--target", target)
    db.execute("drop schema one, two, live cascade")

    for name in ("shop/dev/one", "shop/dev/two", "shop/prod/live"):
        db.build(name)
    assert db.one("select array[one.a.n, two.a.n, live.a.n] from one.a, two.a, live.a") == [0, 1, 2]
    with pytest.raises(Exception, match='meant "shop/dev/one" or "shop/dev/two" or'):
        db.build("shop")
    cli.run("run", "-t", "prod", "--name", "nightly", "--adopt")
    assert db.build("nightly").passed == 1


def test_progress_is_live_and_ctrl_c_cancels(db, cli):
    cli.write({**WAITING, "models/quick.sql": "select 1"})
    first = cli.start("run")
    try:
        assert first.stdout.readline().startswith('Running version 1 of "shop"')
        assert first.stdout.readline().startswith("1/2 success model quick")
        db.wait_for(SLEEPERS, 1)
    finally:
        first.send_signal(signal.SIGINT)
    assert "cancelled" in first.communicate()[1]
    assert first.returncode == 2
    db.wait_for(SLEEPERS, 0)
    db.wait_for("select status = 'interrupted' from transformer_catalog.runs")


@pytest.mark.parametrize(("env", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(cli, env, is_coloured):
    cli.write({"models/a.sql": "select 1"})
    ours, theirs = pty.openpty()
    cli.start("run", stdout=theirs, **env).communicate()
    os.close(theirs)
    output = b""
    while b"done in" not in output:
        output += os.read(ours, 4096)
    os.close(ours)
    assert (b"\033[32msuccess\033[0m" in output) == is_coloured


def test_init_can_use_an_existing_profile(cli):
    cli.write(profiles(dev={"schema": "known"}))
    assert "only for a new project" in cli.run("init", "--profile", "shop", code=2)
    assert "could not find" in cli.run("init", "fresh", "--profile", "absent", code=2)
    cli.run("init", "fresh", "--profile", "shop")
    assert not (cli.folder / "fresh/profiles.yml").exists()
    assert "fresh/dev/known" in cli.run("debug", "--project-dir", "fresh")


def test_init_and_debug(db, cli):
    cli.run("init", "fresh")
    assert "already exists" in cli.run("init", "fresh", code=2)
    assert "not a valid name" in cli.run("init", "../up", code=2)
    assert "fresh/dev/fresh" in cli.run("debug", "--project-dir", "fresh")
    cli.run("debug", "--project-dir", "fresh", code=1, PGDATABASE="no_such_database")
    cli.run("build", DBT_PROJECT_DIR="fresh")
    assert db.one("select count(*) from fresh.weekdays") == 5

    cli.write({"models/a.sql": "select 1"})
    cli.run("init")
    cli.folder /= "models"
    assert 'Deployed as "shop/dev/shop"' in cli.run("run")


def test_an_operations_vacuum_runs_after_its_commit(db, cli):
    db.execute("create table log with (autovacuum_enabled = off) as select 1 as id")
    cli.write(
        {
            "macros/purge.sql": """{% macro purge() %}
            {% do run_query('delete from log') %}{% do run_query('vacuum log') %}{% endmacro %}"""
        }
    )
    cli.run("run-operation", "purge")
    assert db.one("select pg_relation_size('log')") == 0


def test_an_operations_vacuum_has_only_the_rights_of_the_profiles_role(db, cli, new_role):
    role = new_role("cleaner")
    for table in ("own", "other"):
        db.execute(f"create table {table} with (autovacuum_enabled = off) as select 1 as id")
        db.execute(f"delete from {table}")
    db.execute(f"alter table own owner to {role}")
    target = f"{{type: postgres, schema: shop, role: {role}}}"
    cli.write({"profiles.yml": f"shop: {{outputs: {{default: {target}}}}}"})
    cli.run("run-operation", "--sql", "vacuum own, other")
    assert db.one("select pg_relation_size('own')") == 0
    assert db.one("select pg_relation_size('other')") > 0


def test_dotenv_gives_the_variables_that_are_not_set(cli):
    lines = [
        "# A comment",
        "export PLAIN = two words # and a comment",
        "QUOTED='a # b'",
        'LINES="one\\ntwo ${PLAIN} ${ABSENT:-else}"',
        "not a binding",
        "GIVEN=from the file",
    ]
    cli.write({".env": "\r\n".join(lines)})
    names = ["PLAIN", "QUOTED", "LINES", "GIVEN"]
    query = ", ".join(f"'{{{{ env_var('{name}') }}}}' as {name}" for name in names)
    cli.write({"models/a.sql": f"select {query}"})
    assert "skipping line 5" in cli.start("compile", GIVEN="by hand").communicate()[1]
    compiled = (cli.folder / "target/compiled/shop/models/a.sql").read_text()
    assert compiled.split("'")[1::2] == ["two words", "a # b", "one\ntwo two words else", "by hand"]


def test_an_absolute_folder_must_be_in_the_project(cli):
    def run(folder, **expected):
        cli.write({"dbt_project.yml": f"{{name: shop, profile: shop, model-paths: ['{folder}']}}"})
        return cli.run("run", **expected)

    source = "select {{ 1 }} as id"
    cli.write({"own/a.sql": source, "../far/a.sql": source})
    assert "model a" in run(cli.folder / "own")
    assert (cli.folder / "own/a.sql").read_text() == source
    assert "not inside the project's folder" in run((cli.folder / "../far").resolve(), code=2)


def test_folders_beside_the_project(cli):
    cli.write(
        {
            "dbt_project.yml": "{name: shop, profile: shop, model-paths: [../shared]}",
            "../shared/a.sql": "select 1 as id",
            "../private.sql": "select 'secret'",
        }
    )
    cli.run("run")
    assert (cli.folder / "target/compiled/shop/__/shared/a.sql").exists()
    (cli.folder / "../shared/b.sql").symlink_to("../private.sql")
    assert "link to outside" in cli.run("run", code=2)
