\echo Use "ALTER EXTENSION transformer UPDATE" to load this file. \quit

ALTER TABLE transformer_catalog.relation
    ADD COLUMN database text NOT NULL DEFAULT '',
    ADD COLUMN identity text, -- NULL in the rows that 0.1.0 wrote, as objects is
    ADD COLUMN objects jsonb,
    DROP CONSTRAINT relation_pkey,
    ADD PRIMARY KEY (project_id, target, schema, name, database);
CREATE INDEX ON transformer_catalog.relation (schema, name);

DO $$
DECLARE
    command text;
BEGIN
    FOREACH command IN ARRAY ARRAY['build', 'run', 'test', 'seed', 'snapshot', 'freshness', 'retry']
    LOOP
        EXECUTE pg_catalog.format('DROP FUNCTION %I', 'transformer_' || command);
        EXECUTE pg_catalog.format($f$
            CREATE FUNCTION %I(
                project text, selection text DEFAULT NULL, exclude text DEFAULT NULL,
                selector text DEFAULT NULL, target text DEFAULT NULL,
                full_refresh boolean DEFAULT false, full_tests boolean DEFAULT false,
                vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL, threads integer DEFAULT NULL,
                fail_fast boolean DEFAULT false, raise_on_failure boolean DEFAULT true,
                indirect_selection text DEFAULT NULL, require_fresh boolean DEFAULT false,
                adopt boolean DEFAULT false)
            RETURNS transformer_summary AS 'MODULE_PATHNAME' LANGUAGE C$f$,
            'transformer_' || command);
    END LOOP;
END $$;

DROP FUNCTION transformer_backfill;
CREATE FUNCTION transformer_backfill(
    project text, first_day date, last_day date, selection text DEFAULT NULL,
    exclude text DEFAULT NULL, selector text DEFAULT NULL, target text DEFAULT NULL,
    date_column text DEFAULT NULL, full_tests boolean DEFAULT false, vars jsonb DEFAULT NULL,
    env jsonb DEFAULT NULL, threads integer DEFAULT NULL, fail_fast boolean DEFAULT false,
    raise_on_failure boolean DEFAULT true, indirect_selection text DEFAULT NULL,
    adopt boolean DEFAULT false)
RETURNS transformer_summary AS 'MODULE_PATHNAME' LANGUAGE C;

DROP FUNCTION transformer_drop_orphans;
CREATE FUNCTION transformer_drop_orphans(
    project text, target text DEFAULT NULL, vars jsonb DEFAULT NULL, env jsonb DEFAULT NULL,
    force boolean DEFAULT false)
RETURNS TABLE (relation text, unique_id text, materialized text)
AS 'MODULE_PATHNAME' LANGUAGE C;
