-- Indexes, grants, docs, materialized views, custom materializations, and errors in a model's SQL.
\set project mt
\set ECHO none
\i sql/include/build.sql
\set ECHO all

\set table '{{ config(materialized="table") }} '
create role regress_mt_a;
create role "regress_mt B";
create function pg_temp.indexes(t regclass) returns setof text language sql as $$
    select regexp_replace(pg_get_indexdef(indexrelid), 'INDEX .* USING ', '') from pg_index where indrelid = t order by 1
$$;

-- An error shows the line, counted within the model.
select pg_temp.build(array[
    'models/column.sql', :'table' || E'\n-- é\nselect ''é'',\n    nope\nfrom pg_class',
    'models/syntax.sql', E'select 1\nfrom from',
    'models/two.sql', 'select 1; select 2',
    'models/none.sql', '-- nothing',
    'models/delete.sql', 'delete from pg_class',
    'models/typo.sql', '{{ config(materialized="tabel") }} select 1',
    'models/python.py', E'def model(dbt, session):\n    return None',
    'models/semicolon.sql', :'table' || E'select 1 as id;\n',
    'models/comment.sql', :'table' || 'select 1 as id -- the end',
    'models/odd.sql', $${{ config(materialized="table", alias='a "b".c') }} select 1 as "x y"$$]);

-- Rows come to a template as dbt's values.
select transformer_render('mt', $${% set t = run_query("select 1; select 1::int2 as a, 1.50 as a, 2::float8, true,
    '007', null, date '2020-01-02', interval '1 day', array[1, 2], '{\"k\":1}'::json") %}{{ t.column_names[:2] }} {{ t.rows[0] | list }}$$);

-- Configured indexes come and go with the config.
select pg_temp.build(array['models/t.sql', :'table' || $${{ config(indexes=[{'columns': ['id'], 'unique': true},
    {'columns': ['lower(label)'], 'type': 'hash'}]) }} select 1 as id, 'a'::varchar as label$$]);
create index by_hand on mt.t (label, id);
select pg_temp.build(array['models/t.sql', :'table' || $${{ config(indexes=[{'columns': ['label']},
    {'columns': ['lower(label)'], 'type': 'hash'}]) }} select 2 as id, 'b'::varchar as label$$]);
select pg_temp.indexes('mt.t');
set enable_seqscan = off;
select id from mt.t where label = 'b' union all select id from mt.t where lower(label) = 'b';
reset enable_seqscan;
select pg_temp.build(array['models/t.sql', :'table' || $${{ config(indexes=[{'column': 'id'}]) }} select 1 as id$$]);

\set grown '{{ config(materialized="incremental") }} select 1 as id'
select pg_temp.build(array['models/grown.sql', :'grown']);
select pg_temp.build(array['models/grown.sql', $${{ config(indexes=[{'columns': ['id']}]) }}$$ || :'grown']) from generate_series(1, 2);
select pg_temp.indexes('mt.grown');

-- Grants and comments.
\set docs 'models: [{name: v, description: "it''s $$ here", columns: [{name: ID, description: the key}, {name: gone}]}]'
select pg_temp.build(array['models/s.yml', :'docs', 'models/v.sql', $${{ config(persist_docs={'relation': true, 'columns': true},
    grants={'select': ['REGRESS_MT_A', 'regress_mt B'], 'insert': 'regress_mt_a'}) }} select 1 as id$$]);
select obj_description('mt.v'::regclass, 'pg_class'), col_description('mt.v'::regclass, 1);
\set grants 'select grantee, privilege_type from information_schema.table_privileges where table_schema = ''mt'' and grantee <> current_user order by 1, 2'
:grants;
select pg_temp.build(array['models/v.sql', $${{ config(grants={'select': ['regress_mt_a', 'public']}) }} select 1 as id$$]);
:grants;
select pg_temp.build(array['models/v.sql', $${{ config(grants={'select on x to y; --': ['public']}) }} select 1 as id$$]);

-- Materialized views.
\set view '{{ config(materialized="materialized_view") }} select id from mt.t'
\set indexed '{{ config(indexes=[{"columns": ["id"]}]) }}'
select pg_temp.build(array['models/m.sql', :'view']);
update mt.t set id = 3;
select pg_temp.build(array['models/m.sql', '{{ config(on_configuration_change="fail") }}' || :'indexed' || :'view']);
select split_part(pg_temp.build(array['models/m.sql',
    '{{ config(on_configuration_change="continue") }}' || :'indexed' || :'view']), ' "', 1);
select * from mt.m;
select pg_temp.build(array['models/m.sql', :'indexed' || :'view']);
select id, pg_temp.indexes('mt.m') from mt.m;
select pg_temp.build(array['models/m.sql', :'indexed' || :'view' || ' where false']);
select count(*) from mt.m;
select pg_temp.build(array['models/m.sql', :'view' || ' where false'], full_refresh => true);
select count(*), (select count(*) from pg_temp.indexes('mt.m')) from mt.m;

-- A materialization in dbt's style keeps the project's views, and takes no others with it.
select array['macros/m.sql', $$
{% materialization swapped, default %}
    {% set old = load_cached_relation(this) %}
    {% set new = make_intermediate_relation(this.incorporate(type='table')) %}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main') %}{{ create_table_as(false, new, sql) }}{% endcall %}
    {% if old %}
        {% set backup = make_backup_relation(old, 'table') %}
        {% do adapter.rename_relation(old, backup) %}
        {% do adapter.rename_relation(new, this) %}
        {% do adapter.drop_relation(backup) %}
    {% else %}
        {% do adapter.rename_relation(new, this) %}
    {% endif %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [this]}) }}
{% endmaterialization %}$$,
    'models/c.sql', '{{ config(materialized="swapped", post_hook="update {{ this }} set id = id + 1") }} select 1 as id',
    'models/cv.sql', 'select id from {{ ref("c") }}'] as files \gset
select pg_temp.build(:'files');
select pg_temp.build(:'files', 'c');
select * from mt.cv;
create view mt.outside as select * from mt.c;
select split_part(pg_temp.build(:'files', 'c'), E'\n', 1);
select * from mt.outside;

-- A replaced built-in macro is called.
select pg_temp.build(array['models/o.sql', :'table' || 'select 1 as id', 'macros/m.sql', $$
{% macro persist_docs(relation, model) %}{% do run_query("comment on table " ~ relation ~ " is 'mine'") %}{% endmacro %}$$]);
select obj_description('mt.o'::regclass, 'pg_class');

select transformer_drop('mt');
drop schema mt cascade;
drop role regress_mt_a, "regress_mt B";
