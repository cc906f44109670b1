-- Assertions on a project's breaches.
begin;
select plan(2);

select transformer_load_files('p', jsonb_build_object(
    'dbt_project.yml', $${name: p, vars: {raw_incremental_days: 2, default_timezone: UTC}}$$,
    'models/int/int_ranks.sql', '{{ config(tags="layer:int") }} select rank() over ()',
    'models/int/int_numbers.sql', '{{ config(tags="layer:int") }} select row_number() over ()'));

select is_empty($$select * from transformer_check('p') where node = 'int_ranks'$$,
                'a model that keeps the standard has no breach');
select results_eq($$select rule, node from transformer_check('p')$$,
                  $$values ('row_number', 'int_numbers')$$, 'a breach names its rule and node');

select * from finish();
rollback;
