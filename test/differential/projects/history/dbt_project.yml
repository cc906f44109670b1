# Tables that accumulate rows over several runs.
name: history
profile: history
models:
  +materialized: incremental
