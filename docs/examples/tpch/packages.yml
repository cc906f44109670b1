# Neither is installed, so transformer's stand-ins are used.
packages:
  - {package: dbt-labs/dbt_utils, version: 1.3.0}
  - {package: calogica/dbt_expectations, version: 0.10.4}
