"""What is particular to building in another PostgreSQL: its connection, records and locks."""

import socket
import subprocess
from contextlib import closing

import psycopg2
import pytest

from builder import TABLE, Builder, incremental
from database import in_background
from far import BUILDER, SERVER, FarDatabase, add_server
from pooler import Pooler, find_program
from proxy import Proxy

SLEEPER = "select pid from pg_stat_activity where wait_event = 'PgSleep'"
RELATIONS = "select relname from pg_class where relnamespace = 'p'::regnamespace and relkind <> 'i'"
NEXT_ROW = incremental("append") + (
    "{% if is_incremental() %} select max(n) + 1 as n from {{ this }}"
    " {% else %} select 1 as n {% endif %}"
)
EVERY_KIND = {
    "seeds/s.csv": "id,label\n1,it's\n2,a\\b",
    "models/t.sql": TABLE + "select * from {{ ref('s') }}",
    "models/t.yml": "models: [{name: t, columns: [{name: id, data_tests: [unique]}]}]",
    "models/v.sql": "select id from {{ ref('t') }}",
    "models/i.sql": incremental(unique_key="id") + "select * from {{ ref('t') }}",
}
PASSWORD = "DBT_ENV_SECRET_TRANSFORMER_PASSWORD"


@pytest.fixture
def build(far_db):
    return Builder(far_db, in_transaction=False)


@pytest.fixture
def proxy(far_db, server_folder):
    with closing(Proxy(server_folder / "proxy", far_db.options["host"])) as own:
        far_db.route(host=own.host)
        yield own


def with_hooks(query, **hooks):
    hooks = {"tags": [], **hooks}
    return {"models/t.sql": f"{TABLE} {{{{ config(**{hooks!r}) }}}} {query}"}


def test_a_table_is_tested_first_and_keeps_its_identity(far_db, build):
    build(EVERY_KIND)
    identity = far_db.one("select 'p.t'::regclass::oid")
    assert set(build.attempt({**EVERY_KIND, "seeds/s.csv": "id,label\n3,a\n3,b"})) == {
        "t",
        "unique_t_id",
    }
    assert build.rows("table p.t") == [(1, "it's"), (2, "a\\b")]
    build({**EVERY_KIND, "seeds/s.csv": "id,label\n2,new"})
    assert build.rows("table p.i") == [(1, "it's"), (2, "new")]
    assert far_db.one("select 'p.t'::regclass::oid") == identity
    assert build.rows(RELATIONS) == [("i",), ("s",), ("t",), ("v",)]
    assert not far_db.query("select extname from pg_extension where extname <> 'plpgsql'")
    assert "need the extension" in far_db.call("results", "p")[0].reason

    failed = build.attempt({"models/t.sql": TABLE + "select 1,\n  nothing"})
    assert "line 2 of the compiled SQL: nothing" in failed["t"]


def test_a_new_scheduler_finds_the_records_and_waits_for_the_lock(far_db, build, new_database):
    build({"models/t.sql": NEXT_ROW, "models/gone.sql": "select 1"})
    with closing(FarDatabase(far_db.name, new_database(), **far_db.options)) as laptop:
        laptop.route()
        laptop.load("other", {"models/t.sql": TABLE + "select 0 as n"})
        laptop.call("configure", "other", schema="p")
        laptop.build("other", raise_on_failure=False)
        assert 'of project "p" built it' in laptop.call("results", "other")[0].message

        far_db.execute("select pg_advisory_lock(1)")
        held = NEXT_ROW + "{{ config(post_hook='select pg_advisory_xact_lock(1)') }}"
        first = in_background(build, {"models/t.sql": held})
        waiters = "select count(*) = %s from pg_locks where locktype = 'advisory' and not granted"
        far_db.wait_for(waiters, 1)
        second = in_background(Builder(laptop, False), {"models/t.sql": NEXT_ROW})
        far_db.wait_for(waiters, 2)
        far_db.execute("select pg_advisory_unlock(1)")
        first.result(), second.result()
        assert build.rows("table p.t") == [(1,), (2,), (3,)]
        assert [row.relation for row in laptop.call("drop_orphans", "p")] == ["p.gone"]

        # A colleague's target has the same name, and another schema.
        laptop.call("configure", "p", schema="colleague")
        Builder(laptop, False)()
        assert laptop.call("drop_orphans", "p") == []
    assert build.rows(RELATIONS) == [("t",)]


def test_a_cancel_or_a_lost_connection_leaves_nothing(far_db, build):
    build(with_hooks("select 1 as n"))
    slow = with_hooks("select 2 as n", post_hook="select pg_sleep(100)")
    running = in_background(build, slow)
    far_db.wait_for(SLEEPER)
    far_db.caller.connection.cancel()
    with pytest.raises(psycopg2.errors.QueryCanceled):
        running.result()
    far_db.wait_for(f"select not exists ({SLEEPER})")

    running = in_background(build.attempt, {**slow, "models/z.sql": "select 1"}, threads=1)
    far_db.execute("select pg_terminate_backend(%s)", far_db.wait_for(SLEEPER))
    failed = running.result()
    assert set(failed) == {"t"} and f'lost the connection to server "{SERVER}"' in failed["t"]
    assert build.rows("table p.t") == [(1,)]
    assert build.rows(RELATIONS) == [("t",), ("z",)]


def test_a_write_is_repeated_only_if_it_cannot_have_committed(far_db, build, proxy):
    build({"models/t.sql": NEXT_ROW + "{{ config(retries=2) }}"})
    proxy.cut_after = [b"INSERT INTO p.t (n)"]
    build()
    assert not proxy.cut_after and build.rows("table p.t") == [(1,), (2,)]
    proxy.cut_after = [b"transformer_relations AS r", b"COMMIT"]
    assert "may have committed" in build.attempt()["t"]
    far_db.wait_for("select count(*) = 3 from p.t")


@pytest.mark.parametrize(("config", "first", "again"), [("", 5, 5), (TABLE, 5, 6)])
def test_a_tested_model_takes_few_round_trips(build, proxy, config, first, again):
    """Of a view's, one is the commit after its tests, whose answer is not waited for."""

    def round_trips(count):
        files = {"dbt_project.yml": "{name: p, on-run-end: select 1}"}
        for n in range(count):
            files[f"models/m{n}.sql"] = config + "select 1 as n"
            files[f"models/m{n}.yml"] = f"models: [{{name: m{n}, columns: [{{name: n, {tests}}}]}}]"
        before = proxy.round_trips
        build(files, threads=1)
        return proxy.round_trips - before

    tests = "data_tests: [unique, not_null]"
    round_trips(1)
    overhead = round_trips(1)
    # How a few writes reach the proxy varies, so the mean is rounded.
    assert round((round_trips(31) - overhead) / 30) <= first
    assert round((round_trips(31) - overhead) / 30) <= again


def test_a_proof_leaves_failures_to_the_tests_own_query(far_db, build):
    far_db.execute("""
        create table indexed (n int unique, m int); insert into indexed values (1, 1), (null, 1);
        create table parent (n int unique, m int); insert into parent values (1, 1);
        create table child () inherits (parent); insert into child values (1, 2);
        create view scaled as select n, null::bit m from unnest('{1.0, 1.00, 2}'::numeric[]) n""")
    both = "{name: n, data_tests: [unique, not_null]}"
    tables = f"""[{{name: indexed, columns: [{both}]}}, {{name: parent, columns: [{both}]}},
        {{name: scaled, columns: [{both}, {{name: m, data_tests: [unique]}}]}}]"""
    failed = build.attempt({"models/s.yml": f"sources: [{{name: public, tables: {tables}}}]"})
    assert set(failed) == {
        "source_not_null_public_indexed_n",
        "source_unique_public_parent_n",
        "source_unique_public_scaled_n",
    }


def test_a_post_hook_needs_no_guard_against_its_earlier_work(far_db, build):
    hooks = [
        "create index named on {{ this }} ({{ var('column', 'n') }})",
        "create index on {{ this }} ((n+1))",
        "alter table {{ this }} add primary key (n)",
        "alter table {{ this }} add check (n > 0)",
        "create policy everyone on {{ this }} using (true)",
        "create statistics p.both_columns on n, m from {{ this }}",
    ]
    indexes = "select indexrelid, indkey::text from pg_index where indrelid = 'p.t'::regclass"
    build({"models/t.sql": incremental(unique_key="n", post_hook=hooks) + "select 1 n, 2 m"})
    first = build.rows(indexes)
    build()
    assert build.rows(indexes) == first and len(first) == 4
    constraints = "select contype from pg_constraint where conrelid = 'p.t'::regclass"
    assert build.rows(constraints + " and contype <> 'n'") == [("c",), ("p",)]
    build(vars={"column": "m"})
    assert far_db.one("select pg_get_indexdef('p.named'::regclass)").endswith("(m)")


def test_a_configured_index_spares_one_of_our_own(far_db, build):
    window = "{% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}"
    config = incremental("append", indexes=[{"columns": ["n"]}])
    build({"models/t.sql": f"{config} select n from generate_series(1, 2) as n {window}"})
    assert far_db.one("select count(*) from pg_index where indrelid = 'p.t'::regclass") == 1


def test_a_post_hooks_text_is_guarded_too(far_db, build):
    hooks = [
        "set search_path to p",
        "alter table t add primary key (n), alter n set statistics 7, add unique (n, m)",
        "create view first_row as select min(n) from {{ this }}",
    ]
    model = f"{incremental('append', post_hook=hooks)} select {{{{ var('n') }}}} as n, 0 as m"
    for n in (1, 2):
        build({"models/t.sql": model}, vars={"n": n})
    assert build.rows(
        "select contype from pg_constraint where conrelid = 'p.t'::regclass and contype <> 'n'"
    ) == [("p",), ("u",)]
    assert build.rows("table p.first_row") == [(1,)]


def test_a_key_that_cannot_be_dropped_neither_cascades_nor_stops_a_rebuild(far_db, build):
    def model(columns, ids="1, 2"):
        return {"models/t.sql": f"{TABLE} select id, {columns} from unnest(array[{ids}]) as id"}

    build(model("id as n"))
    admin = far_db.as_superuser()
    admin.execute("""
        alter table p.t add primary key (id), add unique (n), alter n set not null;
        create table child (id int references p.t on delete cascade);
        insert into child values (2)""")
    build(model("3 - id as n"))
    build(model("0 as added, -id::bigint as n"))
    assert "child_id_fkey" in build.attempt(model("0 as added, 0::bigint as n", ids="1"))["t"]
    assert build.rows("table p.t") == [(1, 0, -1), (2, 0, -2)]
    assert admin.query("table child") == [(2,)]


def test_another_roles_view_is_named_if_it_is_in_the_way(far_db, build):
    build({"models/t.sql": TABLE + "select 1 as id"})
    far_db.as_superuser().execute("create view report as table p.t")
    message = build.attempt({"models/t.sql": TABLE + "select 0 as added, 1 as id"})["t"]
    assert "view public.report" in message and "role postgres" in message
    build({"models/t.sql": TABLE + "select 2 as id, 0 as added"})
    assert far_db.as_superuser().query("table report") == [(2,)]


def test_a_table_that_runs_out_of_column_numbers_is_made_anew(far_db, build):
    def files(first):
        columns = ", ".join(f"{n} as c{n}" for n in range(600))
        config = f"{{{{ config(indexes=[{{'columns': ['c2']}}], post_hook={hook!r}) }}}}"
        return {"models/t.sql": f"{TABLE} {config} select 0 as {first}, {columns}"}

    hook = "alter table {{ this }} add check (c3 = 3)"
    inventory = """
        select pg_describe_object(classid, objid, 0) from pg_depend where refobjid = 'p.t'::regclass
        union select concat(relacl, reloptions, relrowsecurity, relpersistence, attnotnull,
                            obj_description(attrelid))
        from pg_class join pg_attribute on attrelid = oid and attname = 'c4'
        where oid = 'p.t'::regclass"""
    build(files("a"))
    far_db.execute("""
        alter table p.t add primary key (c1), alter c4 set not null, set (fillfactor = 50),
            enable row level security;
        create policy few on p.t using (c1 > 0); grant select on p.t to public;
        comment on table p.t is 'kept'; create view outside as select c5 from p.t;
        create table child (id int references p.t on delete cascade);
        insert into child values (1)""")
    before = build.rows(inventory)
    identities = set()
    for first in "bc":
        build(files(first))
        identities.add(far_db.one("select 'p.t'::regclass::oid"))
        assert build.rows(f"select {first}, outside.c5, id from p.t, outside, child") == [(0, 5, 1)]
        assert build.rows(inventory) == before
    assert len(identities) == 2
    build()


def test_an_unchanged_view_waits_for_no_reader(far_db, build):
    build({"models/v.sql": "select 1 as n"})
    far_db.connect().execute("begin; table p.v")
    far_db.execute("set transformer.lock_timeout = 1")
    build({"models/v.sql": "SELECT 1 AS n -- the same"})
    assert "could not lock" in build.attempt({"models/v.sql": "select 2 as n"})["v"]


def test_settings_last_for_their_node(far_db, build):
    far_db.execute(f"""
        create role owners; grant owners to {BUILDER};
        grant create on database {far_db.name} to owners""")
    seen = "select current_setting('search_path') as path, current_setting('work_mem') as memory"
    output = "{type: postgres, role: owners, search_path: 'a, b'}"
    build(
        {
            "dbt_project.yml": "{name: p, profile: p}",
            "profiles.yml": f"p: {{target: dev, outputs: {{dev: {output}}}}}",
            **with_hooks(
                seen,
                pre_hook={"sql": "set work_mem = '5MB'", "transaction": False},
                post_hook={"sql": "vacuum {{ this }}", "transaction": False},
            ),
            "models/u.sql": TABLE + "-- depends_on: {{ ref('t') }}\n" + seen,
        },
        threads=1,
    )
    assert build.rows("table p.t") == [("a, b", "5MB")]
    assert build.rows("table p.u") == [("a, b", "4MB")]
    assert build.rows("select distinct tableowner from pg_tables where schemaname = 'p'") == [
        ("owners",)
    ]
    assert far_db.one("select relallvisible from pg_class where oid = 'p.t'::regclass") == 1


def test_a_role_that_owns_only_its_schema(far_db, build):
    far_db.execute(f"create schema p; revoke create on database {far_db.name} from {BUILDER}")
    build(EVERY_KIND)
    build()
    assert ("transformer_relations",) in build.rows(RELATIONS)


@pytest.mark.skipif(find_program() is None, reason="PgBouncer is not installed")
def test_through_a_pooler(far_db, build, server_folder):
    hooked = with_hooks(
        "select current_setting('work_mem') as memory",
        pre_hook="set work_mem = '5MB'",
        post_hook="create index on {{ this }} (memory)",
    )
    files = {**EVERY_KIND, "models/hooked.sql": hooked["models/t.sql"]}
    with closing(Pooler(server_folder / "pool", 2, [BUILDER], far_db.options["host"])) as pooler:
        far_db.route(host=pooler.env["PGHOST"], port=pooler.env["PGPORT"])
        build(files, threads=4)
        build(threads=4)
        left = """select current_setting('work_mem'),
            (select count(*) from pg_locks where locktype = 'advisory') as locks,
            (select count(*) from pg_class where relpersistence = 't')"""
        assert pooler.ask_every_connection(far_db.name, BUILDER, left) == [("4MB", 0, 0)] * 2
    assert build.rows("table p.hooked") == [("5MB",)]


@pytest.mark.usefixtures("plain_cluster")
def test_tls_and_credentials(db, cluster, server_folder, new_role):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    certificate, key = server_folder / "server.crt", cluster.data / "server.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    subprocess.run(
        [*command.split(), "-subj", "/CN=localhost", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    subprocess.run(["chown", "--reference", cluster.data, key], check=True)
    with closing(cluster.connect()) as admin:
        admin.execute("create role app login password 'sesame'; create role trusted login")
        admin.execute("create schema p authorization app")
    with open(cluster.data / "postgresql.conf", "a") as settings:
        settings.write(f"listen_addresses = '127.0.0.1'\nport = {port}\n")
        settings.write(f"ssl = on\nssl_cert_file = '{certificate}'\n")
    (cluster.data / "pg_hba.conf").write_text(
        "hostssl all app 127.0.0.1/32 scram-sha-256\nhost all trusted 127.0.0.1/32 trust\n"
    )
    cluster.run("ctl", "restart")
    role = new_role("scheduler")

    def build(user="app", password="sesame", is_waived=False, **options):
        address = {"hostaddr": "127.0.0.1", "port": port, "dbname": "postgres"}
        address["sslcert"] = server_folder / "none"  # the server cannot read our home folder
        add_server(db, user, **address, **options)
        db.execute(f"""
            grant usage on foreign server {SERVER} to {role};
            create user mapping for {role} server {SERVER}
                options (user '{user}', password_required '{not is_waived}')""")
        with closing(db.connect(user=role)) as caller:
            caller.load("p", {"models/v.sql": "select 1"})
            caller.call("configure", "p", server=SERVER)
            caller.build("p", env={PASSWORD: password} if password else {})

    verified = {"sslmode": "verify-full", "sslrootcert": certificate}
    build(host="localhost", **verified)
    build(host="elsewhere")
    build(host="elsewhere", sslmode="allow", is_waived=True)
    for sslmode in "disable", "allow":
        with pytest.raises(psycopg2.Error, match="cannot send credentials"):
            build(host="elsewhere", sslmode=sslmode)
    for cause, options in {
        "(?s)authentication failed.*not tried without TLS": {"host": "elsewhere", "password": "x"},
        "does not match host name": {"host": "elsewhere", **verified},
        "no encryption": {"sslmode": "disable"},
        "password authentication failed": {"password": "wrong"},
        "credentials are required": {"password": None},
        "must ask for it": {"user": "trusted"},
    }.items():
        with pytest.raises(psycopg2.Error, match=cause):
            build(**options)

    db.execute(f"""
        alter server {SERVER} owner to {role};
        grant usage on foreign data wrapper postgres_fdw to {role}; set role {role}""")
    for change in "options (set port '1')", "rename to unguarded":
        with pytest.raises(psycopg2.Error, match="cannot change the address"):
            db.execute(f"alter server {SERVER} {change}")
    db.execute(f"reset role; drop server {SERVER} cascade")


def test_a_dialect_is_refused(far_db, build):
    far_db.load("p", {"models/v.sql": "select 1 / 2 as half"})
    far_db.call("configure", "p", dialect="snowflake")
    assert [row.name for row in far_db.call("ls", "p")] == ["v"]
    with pytest.raises(psycopg2.Error, match='in the dialect "snowflake"'):
        far_db.build("p")


def test_spellings_are_translated_with_the_servers_types(far_db, build):
    far_db.execute("""
        create schema raw; create domain raw.day as date; create type raw.mood as enum ('ok');
        create table raw.t (id int, day raw.day, days date[], mood raw.mood);
        insert into raw.t
        values (1, '2024-01-31', '{2024-03-01}', 'ok'), (1, '2024-01-01', '{}', 'ok')""")
    latest = """
        select id::number(5, 0) as id,
            dateadd(month, 1, day) as day, dateadd(day, -1, days[1]) as eve
        from {{ source('raw', 't') }} where mood = 'ok'
        {% if is_incremental() %}
        and day >= (select dateadd(day, -40, max(day)) from {{ this }})
        {% endif %}
        qualify row_number() over (partition by id order by day desc) = 1"""
    files = {
        "models/s.yml": "sources: [{name: raw, schema: RAW, tables: [{name: t, identifier: T}]}]",
        "models/i.sql": incremental(unique_key="id") + latest,
        "models/v.sql": "select nvl(eve, day) as day from {{ ref('i') }}",
        "tests/late.sql": "select from {{ ref('v') }} where datediff(year, day, '2024-06-01') > 0",
    }
    build(files)
    far_db.execute("insert into raw.t values (2, '2024-01-25', '{}', 'ok')")
    build(files)
    rows = build.rows("select id::int, day::text, eve::text from p.i order by id")
    assert rows == [(1, "2024-02-29", "2024-02-29"), (2, "2024-02-25", None)]


def test_a_seed_gets_the_servers_own_type_of_a_spelled_name(far_db, build):
    files = {
        "seeds/s.csv": "at\n2024-01-01",
        "seeds/s.yml": "seeds: [{name: s, config: {column_types: {at: datetime}}}]",
    }
    build(files)
    assert build.rows("select pg_typeof(at)::text from p.s") == [("timestamp without time zone",)]
    far_db.execute("create domain datetime as date")
    build(full_refresh=True)
    assert build.rows("select pg_typeof(at)::text from p.s") == [("datetime",)]


def test_spellings_are_never_guessed_at(far_db, build):
    far_db.execute("create function today() returns date return date '2024-01-01'")
    half = {"models/half.sql": "select 1 / 2 as half"}
    failed = build.attempt(
        {
            **half,
            "models/unknown.sql": "select dateadd(day, 1, today()) as day",
            "models/helped.sql": "select date_diff('month', date '2024-01-01', current_date) as n",
            "models/spelled.sql": "select nvl(1, 2) as n",
        }
    )
    assert "PostgreSQL and Snowflake disagree" in failed.pop("half")
    assert "today() does not exist" in failed.pop("unknown")
    assert "needs the helper function" in failed.pop("helped")
    assert failed == {}

    far_db.execute("create function nvl(int, int) returns int return 0")
    build({**half, "models/spelled.sql": "select nvl(1, 2) as n"})
    assert build.rows("select * from p.spelled, p.half") == [(0, 0)]
