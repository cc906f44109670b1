-- Contracts and their constraints.
\set project ct
\set ECHO none
\i sql/include/build.sql
\set ECHO all

\set table '{{ config(materialized="table", contract={"enforced": true}) }} '
create function pg_temp.constraints(t regclass) returns setof text language sql as $$
    select conname || ' ' || pg_get_constraintdef(oid) from pg_constraint where conrelid = t and contype <> 'n' order by 1
$$;
select $$
models:
  - name: parent
    constraints: [{type: primary_key, name: the_key, columns: [id]}]
    columns:
      - {name: id, data_type: int}
      - {name: Label, quote: true, data_type: varchar(3), constraints: [{type: not_null}]}
      - {name: price, data_type: "numeric(5,2)", constraints: [{type: check, expression: price > 0}]}
  - name: child
    columns:
      - {name: id, data_type: int, constraints: [{type: foreign_key, to: "ref('parent')", to_columns: [id]}]}
      - {name: note, data_type: string}
$$ as yml \gset
create function pg_temp.both(yml text, parent text) returns setof text language sql as $$
    select pg_temp.build(array['models/s.yml', yml,
        'models/parent.sql', '{{ config(materialized="table", contract={"enforced": true}) }} ' || parent,
        'models/child.sql', '{{ config(materialized="table", contract={"enforced": true}) }}
                             select id, null as note from {{ ref("parent") }}'])
$$;

-- Columns take the contract's order and types.
select pg_temp.both(:'yml', $$select 1.005 as price, 'abc' as "Label", 1::smallint as id$$);
select * from ct.parent;
select pg_temp.constraints('ct.parent'), pg_temp.constraints('ct.child');

-- A key may go while the table that refers to it waits to be rebuilt.
select pg_temp.both(:'yml', $$select 2 as id, 'abc' as "Label", 1.0 as price$$);
select id from ct.child;
select pg_temp.constraints('ct.child');

-- Breaches.
select pg_temp.both(:'yml', $$select 3::bigint as id, 'abc' as label, 1.0 as price$$);
select pg_temp.both(:'yml', $$select 3 as id, 'abcd' as "Label", 1.0 as price$$);
select pg_temp.both(:'yml', $$select 3 as id, null as "Label", 1.0 as price$$);
select pg_temp.both(:'yml', $$select 3 as id, 'abc' as "Label", 0.0 as price$$);
select pg_temp.both(:'yml', $$select 3 as id, 'abc' as "Label", 1.0 as price from generate_series(1, 2)$$);
select * from ct.parent;

-- A changed contract replaces its own constraints, and no others.
drop table ct.child;
alter table ct.parent add constraint by_hand check (id < 100);
select pg_temp.build(array['models/parent.sql', :'table' || $$select null::int as id, null as "Label", -1.0 as price$$,
    'models/s.yml', $$
models:
  - name: parent
    columns:
      - {name: id, data_type: int}
      - {name: Label, quote: true, data_type: text}
      - {name: price, data_type: "numeric(5,2)", constraints: [{type: unique}, {type: custom, expression: default 1}]}
$$]);
select pg_temp.constraints('ct.parent');
insert into ct.parent (id) values (5) returning price;

-- A view's contract is checked; one without columns or types is an error.
select pg_temp.build(array[
    'models/v.sql', '{{ config(contract={"enforced": true}) }} select 1 as id',
    'models/untyped.sql', :'table' || 'select 1 as id',
    'models/s.yml', 'models: [{name: v, columns: [{name: id, data_type: text}]}, {name: untyped, columns: [{name: id}]}]']);

select transformer_drop('ct');
drop schema ct cascade;
