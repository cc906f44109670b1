-- Targets and their settings, history, retry, operations and orphans.
set client_min_messages = warning;
\set SHOW_CONTEXT never
\set target '''{{ target.name }} {{ target.schema }} {{ target.threads }} {{ var("v") }} {{ env_var("E") }}'''

-- Settings may come first, since the project may not parse without them.
select transformer_configure('st', vars => '{"v": "set"}', env => '{"E": "set"}');
select transformer_ls('st');
select transformer_load_files('st', jsonb_build_object(
    'dbt_project.yml', E'name: st\nprofile: mine',
    'profiles.yml', 'mine: {target: dev, outputs: {dev: {schema: st_dev, threads: 2}, prod: {}}}',
    'models/a.sql', $$select '{{ env_var('E') }}' as e$$));
select transformer_render('st', :target);
select transformer_render('st', :target, vars => '{"v": "given"}', env => '{"E": "given"}');
select transformer_render('st', :target, target => 'prod', vars => '{"v": 1}', env => '{"E": "2"}');

-- NULL keeps a setting, and an empty value removes it.
select transformer_configure('st', schema => 'st', threads => 1);
select transformer_render('st', :target);
select transformer_configure('st', threads => 0);
select transformer_render('st', :target);

select transformer_ls('st', target => 'prd');
select transformer_ls('nothing');
select transformer_ls(null);
select transformer_build('st', threads => 0);
select transformer_build('st', vars => '[1]');
select transformer_configure('st', sources => '{"raw": {"shema": "x"}}');
select transformer_configure('st', schema => repeat('é', 32));
select transformer_load_files('st', '{"project/dbt_project.yml": "name: st"}');
select transformer_load_files('st', '{"dbt_project.yml": "name: st", "../a.sql": "select 1"}');
select transformer_load_files('st', '{"dbt_project.yml": "name: st", "models/a.sql": 1}');
select transformer_compile('st', 'a');
select transformer_compile('st', 'aa');

-- A retry runs what did not pass, with the same arguments.
select transformer_drop('st');
create table st_input as select 0 as n;
select transformer_load_files('st', jsonb_build_object(
    'dbt_project.yml', 'name: st',
    'macros/m.sql', $${% macro put(n) %}
        {% do run_query('update public.st_input set n = ' ~ n) %}{{ return('put ' ~ n) }}
        {% endmacro %}$$,
    'models/fine.sql', 'select 1 as id',
    'models/left_out.sql', $$select * from {{ ref('fine') }}$$,
    'models/share.sql', $${{ config(materialized='table') }}
        select {{ var('total', 0) }} / n as share from public.st_input, {{ ref('fine') }}$$,
    'models/after.sql', $$select * from {{ ref('share') }}$$));
select transformer_retry('st');
select run_id as failed_run, status, passed, errored, skipped
from transformer_build('st', exclude => 'left_out', vars => '{"total": 12}',
                       raise_on_failure => false) \gset
\echo :status :passed :errored :skipped
select transformer_operation('st', 'put', args => '{"n": 4}');
select transformer_operation('st', 'putt');
select status, passed from transformer_retry('st');
select name, status, rows_affected, message from transformer_results('st');
select name, status from transformer_results('st', run_id => :failed_run);
table st.after;
select status, passed from transformer_retry('st');

-- fail_fast starts nothing after a failure.
update st_input set n = 0;
select passed, errored, skipped
from transformer_run('st', threads => 1, fail_fast => true, raise_on_failure => false);

set transformer.history_runs = 2;
select status from transformer_run('st', 'fine');
select command, status, arguments ->> 'selection' as selection
from transformer_catalog.runs where project = 'st' order by run_id;
select * from transformer_results('st', run_id => 0);

-- A deleted model's relation stays until it is dropped on request.
select transformer_load_files('st', '{"dbt_project.yml": "name: st", "models/fine.sql": "select 1"}');
select * from transformer_catalog.orphans where project = 'st' order by relation;
create view st_outside as table st.share;
select * from transformer_drop_orphans('st');
drop view st_outside;
select * from transformer_drop_orphans('st');
select relname from pg_class where relnamespace = 'st'::regnamespace;

select transformer_drop('st');
table st.fine;
drop schema st cascade;
drop table st_input;
