# What a project says about its relations, and the tests that hold it to that.
name: promises
profile: promises
on-run-start: create table if not exists public.runs (command text, outcome text)
on-run-end: >
  {% for result in results %}
  insert into public.runs values ('{{ flags.WHICH }}', '{{ result.node.unique_id }} {{ result.status }}');
  {% endfor %}
models:
  +materialized: table
  +persist_docs: {relation: true, columns: true}
  +grants: {select: "{{ var('readers', ['pg_monitor']) }}"}
seeds:
  promises:
    people:
      +column_types: {zip: varchar(5)}
    semicolons:
      +delimiter: ";"
      +quote_columns: false
