{{ config(incremental_strategy='merge', unique_key='id', merge_exclude_columns=['label'],
          incremental_predicates=['DBT_INTERNAL_DEST.amount > 15']) }}
{{ items() }}
