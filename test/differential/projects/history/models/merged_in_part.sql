{{ config(incremental_strategy='merge', unique_key='id', merge_update_columns=['label'],
          indexes=[{'columns': ['id'], 'unique': true}, {'columns': ['lower(label)']}]) }}
{{ items() }}
