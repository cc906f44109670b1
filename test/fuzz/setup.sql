-- What the fuzzed inputs can refer to. They run as a role that can harm nothing else.
set client_min_messages = warning;
create extension transformer;
create function transformer_fuzz(project text, parser text, seconds integer, options text)
returns integer as '$libdir/transformer' language c;

create role fuzzer login;
grant usage on schema transformer_catalog to fuzzer;
grant create on schema public to fuzzer;
alter role fuzzer set client_min_messages = error;
alter role fuzzer set log_min_messages = fatal;
set role fuzzer;

create table sales (id int, shop text, amount int, day date);
insert into sales values (1, 'a', 10, '2024-01-31'), (2, null, 9, null);

select from transformer_load_files('shop', jsonb_build_object(
'dbt_project.yml', $$
name: shop
vars: {rate: 2}
models: {shop: {marts: {+materialized: table, +tags: [nightly], +meta: {owner: ops}}}}
$$,
'packages.yml', $$packages: [{package: dbt-labs/dbt_utils, version: 1.3.0}]$$,
'seeds/countries.csv', E'id\n1',
'models/staging/stg_orders.sql', $$select * from {{ source('raw', 'orders') }}$$,
'models/marts/orders.sql', $$select * from {{ ref('stg_orders') }}, {{ ref('countries') }}$$,
'models/rates_v1.sql', $${{ config(materialized='ephemeral') }} select 1 as id$$,
'models/rates_v2.sql', $$select 2 as id$$,
'tests/no_lost_orders.sql', $$select * from {{ ref('orders') }}, {{ ref('stg_orders') }}$$,
'models/schema.yml', $$
sources: [{name: raw, schema: public, tables: [{name: orders, identifier: sales}]}]
groups: [{name: money, owner: {name: finance}}]
exposures: [{name: board, type: dashboard, owner: {name: ops}, depends_on: ["ref('orders')"]}]
models:
  - {name: orders, config: {group: money}, columns: [{name: id, data_tests: [unique]}]}
  - {name: rates, latest_version: 2, versions: [{v: 1}, {v: 2}]}
$$));
