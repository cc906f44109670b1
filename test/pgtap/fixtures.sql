-- A project tested as its users would: fixtures, a build, its tests and theirs, then a rollback.
BEGIN;
SET LOCAL client_min_messages = warning;
SELECT plan(9);

CREATE SCHEMA till;
CREATE TABLE till.sales (id int, shop text, amount numeric);
INSERT INTO till.sales VALUES (1, 'north', 10), (2, 'north', 5.5), (3, 'south', 1);

SELECT transformer_load_files('takings', jsonb_build_object(
    'dbt_project.yml', 'name: takings',
    'models/by_shop.sql', $$
        {{ config(materialized='table') }}
        select shop, sum(amount) as amount from {{ source('till', 'sales') }} group by shop$$,
    'models/schema.yml', $$
        sources:
          - name: till
            tables: [{name: sales, columns: [{name: id, data_tests: [unique]}]}]
        models:
          - name: by_shop
            columns: [{name: shop, data_tests: [unique, not_null]}]$$)) AS nodes \gset

SELECT is(status, 'success', 'the build sees uncommitted fixtures') FROM transformer_build('takings');
SELECT results_eq('TABLE takings.by_shop ORDER BY shop', $$VALUES ('north', 15.5), ('south', 1)$$,
                  'sales are summed by shop');
SELECT * FROM transformer_tap('takings');

INSERT INTO till.sales VALUES (4, NULL, 2);
SELECT throws_like($$SELECT transformer_build('takings')$$, '%not_null_by_shop_shop%',
                   'a sale without a shop fails the build');
SELECT is(count(*), 2::bigint, 'and the table keeps its rows') FROM takings.by_shop;

INSERT INTO takings.by_shop VALUES (NULL, 2);
SELECT check_test(tap, false, 'a failing data test', 'not_null_by_shop_shop')
FROM transformer_tap('takings', 'not_null_by_shop_shop') AS tap;

SELECT * FROM finish();
ROLLBACK;
