name: dbt_utils
