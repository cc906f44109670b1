{% snapshot by_all_columns %}
    {{ config(strategy='check', unique_key=['id', 'label'], check_cols='all',
              hard_deletes='invalidate', target_schema='archive') }}
    {{ items('*') }}
{% endsnapshot %}

{% snapshot by_label %}
    {{ config(strategy='check', unique_key='id', check_cols=['label'],
              dbt_valid_to_current="'9999-12-31'::date",
              snapshot_meta_column_names={'dbt_valid_to': 'ends_at'}) }}
    {{ items() }}
{% endsnapshot %}
