# Contracts and descriptions that are edited after dbt has applied them.
name: inherited
profile: inherited
on-run-start: create table if not exists public.seen (schemas text)
on-run-end: insert into public.seen values ('{{ schemas | sort | join(" ") }}')
models:
  +materialized: table
  +persist_docs: {relation: true, columns: true}
