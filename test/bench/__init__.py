"""The benchmark against dbt-postgres; docs/performance.md has the method."""
