# One node of every kind that a manifest can hold.
name: every_kind
profile: every_kind

on-run-end:
  - select 1

models:
  every_kind:
    staging: {+tags: staging}
    marts: {+materialized: table, +schema: marts, +persist_docs: {relation: true, columns: true}}
