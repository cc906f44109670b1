set client_min_messages = warning;

create schema fresh_raw;
create table fresh_raw.loads as
select hours, now() - hours * interval '1 hour' as at,
       now() at time zone 'UTC' - hours * interval '1 hour' as at_utc, 'soon' as word
from unnest(array[1, 5, 50]) hours;
create table fresh_raw.old as select date '2001-02-03' as day;

select transformer_load_files('freshness', jsonb_build_object(
'dbt_project.yml', $$name: freshness$$,
'models/sources.yml', $$
sources:
  - name: raw
    schema: fresh_raw
    config:
      loaded_at_field: at
      freshness:
        warn_after: {count: 120, period: minute}
        error_after: {count: 2, period: day}
    tables:
      - {name: recent, identifier: loads}
      - {name: late, identifier: loads, config: {freshness: {filter: hours > 1}}}
      - {name: stale, identifier: loads, config: {freshness: {filter: hours > 5}}}
      - {name: no_rows, identifier: loads, config: {freshness: {filter: "false"}}}
      - {name: no_zone, identifier: loads, config: {loaded_at_field: at_utc}}
      - {name: not_a_time, identifier: loads, config: {loaded_at_field: word}}
      - {name: unchecked, identifier: loads, config: {freshness: null}}
      - {name: dated, identifier: old, config: {loaded_at_field: day}}
      - {name: absent}
  - name: other
    schema: fresh_raw
    config: {freshness: {warn_after: {count: 4, period: hour}}}
    tables:
      - {name: queried, identifier: loads, config: {loaded_at_query: "select min(at) from {{ this }}"}}
      - {name: no_field, identifier: loads}
$$));

-- A timestamp without a zone is in UTC, whatever the session's zone.
set timezone = 'Asia/Tokyo';
select status from transformer_freshness('freshness', raise_on_failure => false);
reset timezone;

select name, status from transformer_results('freshness') order by name collate "C";
select name, split_part(message, E'\n', 1) as message from transformer_results('freshness')
where name in ('dated', 'no_rows', 'no_field', 'not_a_time') order by name collate "C";

select status from transformer_freshness('freshness', selection => 'source:raw.late source:raw.recent');

select transformer_drop('freshness');
drop schema fresh_raw cascade;
drop schema if exists freshness;
