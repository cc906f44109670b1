\echo Use "CREATE EXTENSION transformer" to load this file. \quit

-- USAGE on this schema is the right to use the extension. Only the library writes to its tables.
CREATE SCHEMA transformer_catalog;

CREATE TABLE transformer_catalog.project (
    project_id serial PRIMARY KEY,
    name text NOT NULL UNIQUE,
    owner regrole NOT NULL,
    profile jsonb,
    node_count integer,
    loaded_at timestamptz -- NULL while it is only configured
);

CREATE TABLE transformer_catalog.file (
    project_id integer REFERENCES transformer_catalog.project ON DELETE CASCADE,
    path text COLLATE "C",
    content text NOT NULL,
    PRIMARY KEY (project_id, path)
);

CREATE TABLE transformer_catalog.target (
    project_id integer REFERENCES transformer_catalog.project ON DELETE CASCADE,
    target text,
    schema text,
    threads integer,
    vars jsonb,
    env jsonb,
    sources jsonb,
    server text,
    PRIMARY KEY (project_id, target)
);

CREATE TABLE transformer_catalog.relation (
    project_id integer REFERENCES transformer_catalog.project ON DELETE CASCADE,
    target text,
    schema text,
    name text,
    unique_id text NOT NULL,
    materialization text NOT NULL,
    is_orphan boolean NOT NULL DEFAULT false, -- as of the target's last load or run
    PRIMARY KEY (project_id, target, schema, name)
);

CREATE TABLE transformer_catalog.run (
    run_id bigserial PRIMARY KEY,
    project_id integer NOT NULL REFERENCES transformer_catalog.project ON DELETE CASCADE,
    target text NOT NULL,
    invocation_id text NOT NULL,
    command text NOT NULL,
    arguments jsonb NOT NULL,
    planned jsonb NOT NULL, -- the unique ids that it set out to run
    leader_pid integer NOT NULL,
    status text NOT NULL,
    started_at timestamptz NOT NULL,
    ended_at timestamptz
);
CREATE INDEX ON transformer_catalog.run (project_id, target, run_id);

CREATE TABLE transformer_catalog.result (
    run_id bigint REFERENCES transformer_catalog.run ON DELETE CASCADE,
    unique_id text COLLATE "C",
    name text NOT NULL,
    resource_type text NOT NULL,
    status text NOT NULL,
    rows_affected bigint,
    failures bigint,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    message text,
    compiled_sql text,
    failing_rows jsonb,
    details jsonb,
    PRIMARY KEY (run_id, unique_id)
);

-- Each node as of its last successful build. It does not go with the history.
CREATE TABLE transformer_catalog.state (
    project_id integer REFERENCES transformer_catalog.project ON DELETE CASCADE,
    target text,
    unique_id text COLLATE "C",
    fingerprint jsonb NOT NULL,
    PRIMARY KEY (project_id, target, unique_id)
);

SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.project', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.project_project_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.file', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.target', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.relation', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.run', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.run_run_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.result', '');
SELECT pg_catalog.pg_extension_config_dump('transformer_catalog.state', '');

-- A role sees the projects of the roles whose privileges it has.
ALTER TABLE transformer_catalog.project ENABLE ROW LEVEL SECURITY;
ALTER TABLE transformer_catalog.file ENABLE ROW LEVEL SECURITY;
ALTER TABLE transformer_catalog.target ENABLE ROW LEVEL SECURITY;
ALTER TABLE transformer_catalog.relation ENABLE ROW LEVEL SECURITY;
ALTER TABLE transformer_catalog.run ENABLE ROW LEVEL SECURITY;
ALTER TABLE transformer_catalog.result ENABLE ROW LEVEL SECURITY;
ALTER TABLE transformer_catalog.state ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON transformer_catalog.project FOR SELECT
    USING (pg_catalog.pg_has_role(owner::oid, 'USAGE'));
CREATE POLICY own ON transformer_catalog.file FOR SELECT
    USING (project_id IN (SELECT p.project_id FROM transformer_catalog.project p));
CREATE POLICY own ON transformer_catalog.target FOR SELECT
    USING (project_id IN (SELECT p.project_id FROM transformer_catalog.project p));
CREATE POLICY own ON transformer_catalog.relation FOR SELECT
    USING (project_id IN (SELECT p.project_id FROM transformer_catalog.project p));
CREATE POLICY own ON transformer_catalog.run FOR SELECT
    USING (project_id IN (SELECT p.project_id FROM transformer_catalog.project p));
CREATE POLICY own ON transformer_catalog.state FOR SELECT
    USING (project_id IN (SELECT p.project_id FROM transformer_catalog.project p));
CREATE POLICY own ON transformer_catalog.result FOR SELECT
    USING (run_id IN (SELECT r.run_id FROM transformer_catalog.run r));

CREATE VIEW transformer_catalog.projects WITH (security_invoker) AS
SELECT name AS project, owner, node_count AS nodes, loaded_at
FROM transformer_catalog.project;

-- A run that was cut short cannot say so, but it no longer holds its lock (src/run/lock.c).
CREATE VIEW transformer_catalog.runs WITH (security_invoker) AS
SELECT r.run_id, p.name AS project, r.target, r.command,
       CASE WHEN r.status = 'running' AND NOT EXISTS (
                SELECT FROM pg_catalog.pg_locks l
                WHERE l.locktype = 'advisory' AND l.objsubid = 3 AND l.pid = r.leader_pid
                  AND l.classid = r.project_id::oid AND l.granted)
            THEN 'interrupted' ELSE r.status END AS status,
       n.passed, n.warned, n.errored, n.skipped,
       r.started_at, r.ended_at - r.started_at AS duration, r.arguments
FROM transformer_catalog.run r
JOIN transformer_catalog.project p USING (project_id)
LEFT JOIN LATERAL (
    SELECT count(*) FILTER (WHERE status IN ('success', 'pass')) AS passed,
           count(*) FILTER (WHERE status = 'warn') AS warned,
           count(*) FILTER (WHERE status IN ('error', 'fail', 'runtime error', 'partial success'))
               AS errored,
           count(*) FILTER (WHERE status = 'skipped') AS skipped
    FROM transformer_catalog.result WHERE run_id = r.run_id) n ON true;

CREATE VIEW transformer_catalog.node_history WITH (security_invoker) AS
SELECT r.run_id, p.name AS project, r.target, n.unique_id, n.name, n.resource_type, n.status,
       n.rows_affected, n.failures, n.started_at, n.ended_at - n.started_at AS duration, n.message
FROM transformer_catalog.result n
JOIN transformer_catalog.run r USING (run_id)
JOIN transformer_catalog.project p USING (project_id);

-- Workers show their run as their application, and their node as their query.
CREATE VIEW transformer_catalog.progress WITH (security_invoker) AS
SELECT r.run_id, r.project, r.target, planned.unique_id,
       coalesce(n.status, CASE WHEN w.pid IS NULL THEN 'waiting' ELSE 'running' END) AS status,
       coalesce(n.ended_at - n.started_at, pg_catalog.clock_timestamp() - w.query_start)
           AS duration,
       w.pid, w.wait_event
FROM transformer_catalog.runs r
JOIN transformer_catalog.run USING (run_id)
CROSS JOIN pg_catalog.jsonb_array_elements_text(run.planned) AS planned (unique_id)
LEFT JOIN transformer_catalog.result n ON n.run_id = r.run_id AND n.unique_id = planned.unique_id
LEFT JOIN pg_catalog.pg_stat_activity w
       ON w.backend_type = 'transformer worker' AND w.datname = pg_catalog.current_database()
      AND w.application_name = 'transformer run ' || r.run_id
      AND w.state = 'active' AND w.query = planned.unique_id
WHERE r.status = 'running';

CREATE VIEW transformer_catalog.orphans WITH (security_invoker) AS
SELECT p.name AS project, r.target, pg_catalog.format('%I.%I', r.schema, r.name) AS relation,
       r.unique_id, r.materialization AS materialized
FROM transformer_catalog.relation r
JOIN transformer_catalog.project p USING (project_id)
LEFT JOIN transformer_catalog.target t USING (project_id, target)
LEFT JOIN pg_catalog.pg_namespace s ON s.nspname = r.schema
LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = s.oid AND c.relname = r.name
WHERE r.is_orphan AND (c.oid IS NOT NULL OR t.server IS NOT NULL);

GRANT SELECT ON ALL TABLES IN SCHEMA transformer_catalog TO PUBLIC;

-- Equal to md5(text). The library calls it, and parallel workers need it in the catalog.
CREATE FUNCTION transformer_catalog.quick_md5(text)
RETURNS text AS 'MODULE_PATHNAME', 'transformer_quick_md5' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE transformer_summary AS (
    run_id bigint, status text, passed integer, warned integer, errored integer, skipped integer,
    duration interval);

-- The library finds arguments and result columns by their names.

CREATE FUNCTION transformer_load(
    project text, path text, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL)
RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_load_files(
    project text, files jsonb, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL)
RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_configure(
    project text, schema text DEFAULT NULL, target text DEFAULT NULL, threads integer DEFAULT NULL,
    vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL, sources jsonb DEFAULT NULL,
    server text DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_drop(project text)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE C;

DO $$
DECLARE
    command text;
BEGIN
    FOREACH command IN ARRAY ARRAY['build', 'run', 'test', 'seed', 'snapshot', 'freshness', 'retry']
    LOOP
        EXECUTE pg_catalog.format($f$
            CREATE FUNCTION %I(
                project text, selection text DEFAULT NULL, exclude text DEFAULT NULL,
                selector text DEFAULT NULL, target text DEFAULT NULL,
                full_refresh boolean DEFAULT false, full_tests boolean DEFAULT false,
                vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL, threads integer DEFAULT NULL,
                fail_fast boolean DEFAULT false, raise_on_failure boolean DEFAULT true,
                indirect_selection text DEFAULT NULL, require_fresh boolean DEFAULT false)
            RETURNS transformer_summary AS 'MODULE_PATHNAME' LANGUAGE C$f$,
            'transformer_' || command);
    END LOOP;
END $$;

CREATE FUNCTION transformer_operation(
    project text, macro text, args jsonb DEFAULT NULL, target text DEFAULT NULL,
    vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_results(
    project text, run_id bigint DEFAULT NULL, target text DEFAULT NULL)
RETURNS TABLE (unique_id text, name text, resource_type text, status text, rows_affected bigint,
               failures bigint, duration interval, message text)
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_failures(project text, test text, target text DEFAULT NULL)
RETURNS SETOF jsonb AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_ls(
    project text, selection text DEFAULT NULL, exclude text DEFAULT NULL,
    selector text DEFAULT NULL, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL, indirect_selection text DEFAULT NULL)
RETURNS TABLE (unique_id text, name text, resource_type text, materialized text, relation text,
               tags text[], depends_on text[])
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_compile(
    project text, node text, target text DEFAULT NULL, full_refresh boolean DEFAULT false,
    vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_render(
    project text, template text, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_tap(
    project text, selection text DEFAULT NULL, exclude text DEFAULT NULL,
    selector text DEFAULT NULL, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL, indirect_selection text DEFAULT NULL)
RETURNS SETOF text AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_artifact(
    project text, name text, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL, run_id bigint DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_drop_orphans(
    project text, target text DEFAULT NULL, vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL)
RETURNS TABLE (relation text, unique_id text, materialized text)
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_xxhash64(VARIADIC "any")
RETURNS bigint AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION transformer_create_raw_table(
    name text, columns text, first_day date DEFAULT NULL, last_day date DEFAULT NULL)
RETURNS regclass AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_add_partitions(
    raw_table regclass DEFAULT NULL, first_day date DEFAULT NULL, last_day date DEFAULT NULL)
RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE C;

-- Trino and Snowflake. USAGE on a wrapper is the right to choose a URL, and is granted to nobody.

CREATE FUNCTION transformer_fdw_handler()
RETURNS fdw_handler AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION transformer_trino_validator(text[], oid)
RETURNS void AS 'MODULE_PATHNAME', 'transformer_fdw_validator' LANGUAGE C STRICT;

CREATE FUNCTION transformer_snowflake_validator(text[], oid)
RETURNS void AS 'MODULE_PATHNAME', 'transformer_fdw_validator' LANGUAGE C STRICT;

CREATE FOREIGN DATA WRAPPER transformer_trino
    HANDLER transformer_fdw_handler VALIDATOR transformer_trino_validator;

CREATE FOREIGN DATA WRAPPER transformer_snowflake
    HANDLER transformer_fdw_handler VALIDATOR transformer_snowflake_validator;

CREATE FUNCTION transformer_guard_server()
RETURNS event_trigger AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE EVENT TRIGGER transformer_guard_server ON ddl_command_start WHEN TAG IN ('ALTER SERVER')
    EXECUTE FUNCTION transformer_guard_server();

CREATE FUNCTION transformer_remote(server text, sql text)
RETURNS SETOF jsonb AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION transformer_nodes(
    project text, selection text DEFAULT NULL, exclude text DEFAULT NULL,
    selector text DEFAULT NULL, target text DEFAULT NULL, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL, indirect_selection text DEFAULT NULL, compile boolean DEFAULT false,
    full_refresh boolean DEFAULT false)
RETURNS TABLE (unique_id text, name text, resource_type text, selector text, file text,
               properties json, compiled_path text, compiled_sql text)
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_show(
    project text, node text DEFAULT NULL, template text DEFAULT NULL, row_limit integer DEFAULT 5,
    target text DEFAULT NULL, full_refresh boolean DEFAULT false, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL)
RETURNS json AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_check(
    project text, target text DEFAULT NULL, vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL)
RETURNS TABLE (rule text, severity text, node text, message text, file text, remedy text)
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION transformer_backfill(
    project text, first_day date, last_day date, selection text DEFAULT NULL,
    exclude text DEFAULT NULL, selector text DEFAULT NULL, target text DEFAULT NULL,
    date_column text DEFAULT NULL, full_tests boolean DEFAULT false, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL, threads integer DEFAULT NULL, fail_fast boolean DEFAULT false,
    raise_on_failure boolean DEFAULT true, indirect_selection text DEFAULT NULL)
RETURNS transformer_summary AS 'MODULE_PATHNAME' LANGUAGE C;
