set client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

create schema src_sf1;
create table src_sf1.orders ();
create table src_sf1."Items" ();
create table src_sf1.items ();
create schema "src ""other""";
create table "src ""other""".orders ();

select transformer_load_files('sources', jsonb_build_object(
'dbt_project.yml', 'name: sources',
'models/sources.yml', $$
sources:
  - name: tpch
    database: SAMPLE_DATA
    schema: SRC_SF1
    tables: [{name: orders, identifier: ORDERS}, {name: Items}, {name: ABSENT}]
$$));

create function pg_temp.source(name text) returns text language sql as $$
  select transformer_render('sources',
    format('{{ source("tpch", "%s").include(database=false) }} in this database: '
           '{{ source("tpch", "%1$s").database == target.database }}', name)) $$;

-- One notice. An exact name wins over the folded one.
\set VERBOSITY terse
reset client_min_messages;
select pg_temp.source('orders');
select pg_temp.source('Items');
select pg_temp.source('ABSENT');
set client_min_messages = warning;

select transformer_configure('sources', sources => '{"tpch": {"schema": "src \"other\""}}');
select pg_temp.source('orders');

-- A source on a foreign server must not be read from a local table of the same name.
create foreign data wrapper sources_wrapper;
create server sample_data foreign data wrapper sources_wrapper;
select pg_temp.source('orders');
select transformer_configure('sources',
  sources => jsonb_build_object('tpch', jsonb_build_object('database', current_database())));
select pg_temp.source('orders');
select transformer_configure('sources', sources => '{"tpch": {"server": "sample_data"}}');
select pg_temp.source('orders');

select transformer_drop('sources');
drop foreign data wrapper sources_wrapper cascade;
drop schema src_sf1, "src ""other""" cascade;
