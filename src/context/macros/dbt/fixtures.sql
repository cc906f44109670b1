{# Unit tests and their rows as queries. These run only if a project replaces one of them. #}

{% macro default__get_columns_for_unit_tests(relation) %}
    {% do return(adapter.get_columns_in_relation(relation)) %}
{% endmacro %}

{% macro default__validate_fixture_rows(rows, row_number) %}{% endmacro %}

{% macro format_row(row, column_name_to_data_types) %}
    {% set cells = {} %}
    {% for name, value in row.items() %}
        {% set type = column_name_to_data_types.get(name | lower) %}
        {% if type is none %}
            {% do exceptions.raise_compiler_error('invalid column name "%s" in a fixture, whose columns are %s'
                % (name, column_name_to_data_types | list)) %}
        {% elif value is string %}
            {# A cast to a bounded string would silently truncate the text. #}
            {% set type = type.partition('(')[0] if 'varying' in type else type %}
            {% set value = dbt.string_literal(dbt.escape_single_quotes(value)) %}
        {% endif %}
        {% do cells.update({name | lower: safe_cast('null' if value is none else value, type)}) %}
    {% endfor %}
    {% do return(cells) %}
{% endmacro %}

{# A column that a row leaves out is null. #}
{% macro _select_rows(rows, types, quoted) %}
    {% for row in rows or [{}] %}
        {% set cells = format_row(row, types) %}
        {{ 'union all' if not loop.first }} select
        {% for name in quoted %}
            {{ cells.get(name) or safe_cast('null', types[name]) }} as {{ quoted[name] }}{{ ',' if not loop.last }}
        {% endfor %}
    {% endfor %}
    {{ 'limit 0' if not rows }}
{% endmacro %}

{% macro _by_column_name(columns, attribute) %}
    {% do return(dict(zip(columns | map(attribute='name') | map('lower'), columns | map(attribute=attribute)))) %}
{% endmacro %}

{% macro get_fixture_sql(rows, column_name_to_data_types) %}
    {% set columns = get_columns_for_unit_tests(this if load_relation(this) else defer_relation or this) %}
    {% if not columns %}
        {% do exceptions.raise_compiler_error('could not get the columns of %s, because it does not exist' % this) %}
    {% endif %}
    {% do validate_fixture_rows(rows, none) %}
    {{ dbt._select_rows(rows, column_name_to_data_types or dbt._by_column_name(columns, 'data_type'),
                        dbt._by_column_name(columns, 'quoted')) }}
{% endmacro %}

{% macro get_expected_sql(rows, column_name_to_data_types, column_name_to_quoted) %}
    {{ dbt._select_rows(rows, column_name_to_data_types, column_name_to_quoted) }}
{% endmacro %}

{% macro _expected_sql(rows, columns) %}
    {{ get_expected_sql(rows, dbt._by_column_name(columns, 'data_type'), dbt._by_column_name(columns, 'quoted')) }}
{% endmacro %}

{% macro default__get_unit_test_sql(main_sql, expected_fixture_sql, expected_column_names) %}
    {% for side, query in [('actual', main_sql), ('expected', expected_fixture_sql)] %}
        {{ 'union all' if not loop.first }}
        select {{ expected_column_names | join(', ') }}, '{{ side }}' as {{ adapter.quote('actual_or_expected') }}
        from ({{ query }}
        ) as {{ side }}_rows
    {% endfor %}
{% endmacro %}

{# Only the columns that some expected row names are compared. #}
{% materialization unit, default %}
    {% set rows = config.get('expected_rows') %}
    {% set columns = adapter.get_column_schema_from_query(get_empty_subquery_sql(sql)) %}
    {% set named = rows | map('list') | sum(start=[]) | map('lower') | list %}
    {% set compared = [] %}
    {% for column in columns if column.name | lower in named or not named %}
        {% do compared.append(column.quoted) %}
    {% endfor %}
    {% set expected = config.get('expected_sql') or dbt._expected_sql(rows, columns) %}
    {% call statement('main', fetch_result=true) %}
        {{ get_unit_test_sql(sql, expected, compared) }}
    {% endcall %}
    {% do return({'relations': []}) %}
{% endmaterialization %}
