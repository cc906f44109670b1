{{ config(meta={'level': 'model'}) }}
{% set rows = run_query('select * from ' ~ ref('base') ~ ' order by id') %}
{% set answers = {
    'dispatch': [kit.first(), kit.second(), kit.ask()],
    'config': [config.get('meta'), model.tags, model.fqn, this],
    'columns': adapter.get_columns_in_relation(ref('base')) | map(attribute='data_type') | list,
    'graph': graph.nodes.values() | selectattr('config.enabled') | map(attribute='unique_id') | sort,
    'where': rows.where(is_odd).columns[0].values(),
    'groups': rows.group_by('letter').keys(),
    'join': rows.join(rows.limit(2), 'letter').rows | map('list') | list,
    'names': rows.join(rows).column_names,
} if execute else {} %}
select 'hash' as question, {{ dbt.hash("'a'") }} as answer
{% for question, answer in answers.items() %}
union all select '{{ question }}', $${{ answer }}$$
{% endfor %}
