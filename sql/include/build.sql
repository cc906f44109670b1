-- For tests that build one project again and again. The psql variable "project" names it.
set client_min_messages = warning;
set regress.project = :'project';
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

-- Loads the files, given as path and text in turn, builds them and gives each node's result.
create function pg_temp.build(files text[], selection text = null, full_refresh boolean = false)
returns setof text language plpgsql as $$
declare
    project text = current_setting('regress.project');
begin
    perform transformer_load_files(
        project, jsonb_object(files || array['dbt_project.yml', 'name: ' || project]));
    perform transformer_build(project, selection => selection, full_refresh => full_refresh,
                              raise_on_failure => false);
    return query
        select concat_ws(': ', name, status, regexp_replace(message, '\n(SQL statement|PL/pgSQL).*', ''))
        from transformer_results(project) order by name;
end $$;
