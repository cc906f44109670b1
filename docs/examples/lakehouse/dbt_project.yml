name: lakehouse
profile: lakehouse

vars: {raw_incremental_days: 2, default_timezone: UTC}

models:
  lakehouse:
    stg:
      +materialized: incremental
      +incremental_strategy: merge
      +unique_key: row_hash
      +tags: "layer:stg"
    base: {+materialized: view, +tags: "layer:base"}
    int: {+materialized: view, +tags: "layer:int"}
    mart: {+materialized: table, +tags: "layer:mart"}
