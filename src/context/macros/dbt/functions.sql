{# Function resources. #}

{% materialization function, default %}
    {% set function = this.incorporate(type='function') %}
    {% if model.returns.data_type == 'INVALID_TYPE' %}
        {% do exceptions.raise_compiler_error('the function needs "returns" in a property file') %}
    {% endif %}
    {% do run_hooks(pre_hooks) %}
    {% set create = adapter.dispatch(config.get('type') ~ '_function_' ~ model.language, 'dbt') %}
    {% do function_execute_build_sql(create(function), none, function) %}
    {% do run_hooks(post_hooks) %}
    {% do return({'relations': [function]}) %}
{% endmaterialization %}

{% macro default__scalar_function_python(target_relation) %}
    {% do exceptions.raise_compiler_error('function "' ~ model.name ~ '" is written in python, which is not supported') %}
{% endmacro %}

{% macro postgres__scalar_function_sql(target_relation) -%}
{{ scalar_function_create_replace_signature_sql(target_relation) }} {{ scalar_function_body_sql() }}
{%- endmacro %}

{% macro default__scalar_function_create_replace_signature_sql(target_relation) -%}
create or replace function {{ target_relation.render() }} ({{ formatted_scalar_function_args_sql() }})
returns {{ model.returns.data_type }} {{ scalar_function_volatility_sql() }} as
{%- endmacro %}

{% macro default__formatted_scalar_function_args_sql() -%}
    {%- for argument in model.arguments -%}
        {{ argument.name }} {{ argument.data_type }}
        {%- if argument.get('default_value') is not none %} default {{ argument.default_value }}{% endif -%}
        {{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}

{% macro default__scalar_function_volatility_sql() -%}
    {{ {'deterministic': 'immutable', 'stable': 'stable', 'non-deterministic': 'volatile'}.get(config.get('volatility'), '') }}
{%- endmacro %}

{% macro default__scalar_function_body_sql() -%}
    {{ dbt._quote_literal(model.compiled_code) }} language sql
{%- endmacro %}

{# As on a relation, grants are the whole truth but for default privileges. PUBLIC's is one of those. #}
{% macro _grant_on_function(signature, grants) %}
    {% set granted %}
        select distinct cast(grantee as regrole)::text from pg_catalog.pg_proc as p, pg_catalog.aclexplode(proacl)
        where p.oid = cast({{ dbt._quote_literal(signature) }} as regprocedure) and grantee not in (0, proowner)
          and grantee not in (select (pg_catalog.aclexplode(defaclacl)).grantee from pg_catalog.pg_default_acl
                              where (defaclrole, defaclobjtype) = (proowner, 'f') and defaclnamespace in (0, pronamespace))
    {% endset %}
    {% for row in run_query(granted) %}
        {% do run_query('revoke all on function ' ~ signature ~ ' from ' ~ row[0]) %}
    {% endfor %}
    {% for privilege, grantees in grants.items() if grantees %}
        {% do run_query('grant ' ~ privilege ~ ' on function ' ~ signature ~ ' to ' ~ grantees | join(', ')) %}
    {% endfor %}
{% endmacro %}

{% macro default__function_execute_build_sql(build_sql, existing_relation, target_relation) %}
    {% set signature = target_relation.include(database=false) ~ '(' ~ model.arguments | map(attribute='data_type') | join(', ') ~ ')' %}
    {% call statement('main') %}{{ build_sql }}{% endcall %}
    {% if config.get('grants') %}
        {% do dbt._grant_on_function(signature, config.get('grants')) %}
    {% endif %}
    {% if config.persist_relation_docs() and model.description %}
        {% do run_query('comment on function ' ~ signature ~ ' is ' ~ dbt._quote_literal(model.description)) %}
    {% endif %}
{% endmacro %}

{# Parts for a project that writes its own aggregate_function_sql and the like. #}
{% macro default__get_aggregate_function_create_replace_signature(target_relation) -%}
create or replace aggregate function {{ target_relation.render() }} ({{ get_formatted_aggregate_function_args() }})
returns {{ model.returns.data_type }} {{ get_function_language_specifier() }} {{ get_aggregate_function_volatility_specifier() }}
{{ get_function_python_options() if model.language == 'python' }} as
{%- endmacro %}

{% macro default__get_formatted_aggregate_function_args() %}{{ formatted_scalar_function_args_sql() }}{% endmacro %}

{% macro default__get_aggregate_function_volatility_specifier() %}{{ scalar_function_volatility_sql() }}{% endmacro %}

{% macro default__get_function_language_specifier() -%}
    {{ 'language ' ~ model.language | replace('javascript', 'js') if model.language != 'sql' }}
{%- endmacro %}

{% macro default__get_function_python_options() -%}
runtime_version = '{{ config.get('runtime_version') }}' handler = '{{ config.get('entry_point') }}'
{%- if config.get('packages') %} packages = ('{{ config.get('packages') | join("','") }}'){% endif %}
{%- endmacro %}

{% macro default__formatted_scalar_function_args_javascript() %}{% do dbt._lacks('functions in javascript') %}{% endmacro %}

{% macro default__unsupported_volatility_warning(volatility) %}
    {% do exceptions.warn('volatility "%s" of function "%s" is ignored' % (volatility, model.name)) %}
{% endmacro %}

{% macro default__scalar_function_volatility_javascript() %}
    {% do unsupported_volatility_warning(config.get('volatility')) if config.get('volatility') %}
{% endmacro %}
