name: shop
profile: shop

on-run-start:
  - create schema if not exists {{ target.schema }}

models:
  shop:
    +materialized: incremental
    +incremental_strategy: merge
    +on_schema_change: sync_all_columns
    # For Trino. PostgreSQL has no use for them.
    +file_format: iceberg
    +views_enabled: false
    +properties: {format: "'PARQUET'"}

    staging: {+schema: staging}
    intermediate: {+schema: intermediate}
    marts: {+schema: marts}
