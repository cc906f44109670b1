{# What the database has, as result tables. #}

{% macro postgres__information_schema_name(database) %}information_schema{% endmacro %}

{% macro postgres__list_schemas(database) %}
    {% do return(run_query('select nspname from pg_catalog.pg_namespace')) %}
{% endmacro %}

{% macro postgres__check_schema_exists(information_schema, schema) %}
    {% do return(run_query('select count(*) from pg_catalog.pg_namespace where nspname = ' ~ dbt._quote_literal(schema))) %}
{% endmacro %}

{% macro postgres__list_relations_without_caching(schema_relation) %}
    {% set query %}
        /*postgres*/select current_database() as database, c.relname as name, n.nspname as schema,
            case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end as type
        from pg_catalog.pg_class c
        join pg_catalog.pg_namespace n on n.oid = c.relnamespace
        where c.relkind in ('r', 'p', 'v', 'm')
          and lower(n.nspname) = lower({{ dbt._quote_literal(schema_relation.schema) }})
    {% endset %}
    {% do return(run_query(query)) %}
{% endmacro %}

{# A relation without an identifier stands for its whole schema. #}
{% macro postgres__get_catalog_relations(information_schema, relations) %}
    {% set query %}
        select current_database() as table_database, nspname as table_schema, relname as table_name,
            case relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' else 'BASE TABLE' end as table_type,
            pg_catalog.obj_description(c.oid, 'pg_class') as table_comment,
            attname as column_name, attnum as column_index, pg_catalog.format_type(atttypid, atttypmod) as column_type,
            pg_catalog.col_description(c.oid, attnum) as column_comment, pg_catalog.pg_get_userbyid(relowner) as table_owner
        from pg_catalog.pg_class c
        join pg_catalog.pg_namespace n on n.oid = relnamespace
        join pg_catalog.pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
        where relkind in ('r', 'p', 'f', 'v', 'm') and (false
        {%- for relation in relations %}
            or lower(nspname) = lower({{ dbt._quote_literal(relation.schema) }})
            {%- if relation.identifier %} and lower(relname) = lower({{ dbt._quote_literal(relation.identifier) }}){% endif %}
        {%- endfor %})
        order by nspname, relname, attnum
    {% endset %}
    {% do return(run_query(query)) %}
{% endmacro %}

{% macro postgres__get_catalog(information_schema, schemas) %}
    {% set relations = [] %}
    {% for schema in schemas %}{% do relations.append({'schema': schema}) %}{% endfor %}
    {% do return(postgres__get_catalog_relations(information_schema, relations)) %}
{% endmacro %}

{# The entries of catalog.json by lower-case "schema.name". Like dbt, it asks for whole schemas unless a few relations are selected. #}
{% macro _catalog_entries(relations, are_selected) %}
    {% set place = relations[0].information_schema() %}
    {% set table = get_catalog_relations(place, relations) if are_selected and relations | length <= 100
        else get_catalog(place, relations | map(attribute='schema') | unique | list) %}
    {% set entries = {} %}
    {% for row in table %}
        {% set cells = row.dict() %}
        {% set key = (row['table_schema'] ~ '.' ~ row['table_name']) | lower %}
        {% if key not in entries %}
            {% do entries.update({key: {'columns': {}, 'stats': dbt._catalog_statistics(cells), 'metadata': {
                'type': row['table_type'], 'schema': row['table_schema'], 'name': row['table_name'],
                'database': cells.get('table_database'), 'comment': cells.get('table_comment'), 'owner': cells.get('table_owner'),
            }}}) %}
        {% endif %}
        {% do entries[key]['columns'].update({row['column_name']: {
            'type': row['column_type'], 'index': row['column_index'] | int, 'name': row['column_name'], 'comment': cells.get('column_comment'),
        }}) %}
    {% endfor %}
    {% do return(entries) %}
{% endmacro %}

{# A statistic is four columns, such as "stats:bytes:label". #}
{% macro _catalog_statistics(cells) %}
    {% set statistics = {} %}
    {% for name, is_included in cells.items() if name.startswith('stats:') and name.endswith(':include') and is_included %}
        {% set id = name.split(':')[1] %}
        {% set value = cells['stats:' ~ id ~ ':value'] %}
        {% do statistics.update({id: {
            'id': id, 'label': cells['stats:' ~ id ~ ':label'], 'description': cells['stats:' ~ id ~ ':description'],
            'value': value | float if value is number and value is not boolean else value, 'include': true,
        }}) %}
    {% endfor %}
    {% do return(statistics) %}
{% endmacro %}

{# Which view reads which relation. #}
{% macro postgres__get_relations() %}
    {% set query %}
        select distinct vn.nspname as dependent_schema, v.relname as dependent_name,
            rn.nspname as referenced_schema, r.relname as referenced_name
        from pg_catalog.pg_rewrite w
        join pg_catalog.pg_depend d on (d.classid, d.objid) = (w.tableoid, w.oid) and d.refobjid <> w.ev_class
        join pg_catalog.pg_class v on v.oid = w.ev_class
        join pg_catalog.pg_class r on (r.tableoid, r.oid) = (d.refclassid, d.refobjid)
        join pg_catalog.pg_namespace vn on vn.oid = v.relnamespace
        join pg_catalog.pg_namespace rn on rn.oid = r.relnamespace
        where vn.nspname !~ '^(pg_|information_schema$)' and rn.nspname !~ '^(pg_|information_schema$)'
        order by 1, 2, 3, 4
    {% endset %}
    {% do return(run_query(query)) %}
{% endmacro %}

{% macro postgres_get_relations() %}{% do return(postgres__get_relations()) %}{% endmacro %}

{# For what dbt leaves to adapters, and PostgreSQL's does not have. #}
{% macro _lacks(feature) %}
    {% do exceptions.raise_not_implemented('adapter "%s" does not support %s' % (adapter.type(), feature)) %}
{% endmacro %}

{% macro default__list_function_relations_without_caching(schema_relation) %}{% do dbt._lacks('listing functions') %}{% endmacro %}

{% macro default__get_catalog_for_single_relation(relation) %}{% do dbt._lacks("one relation's catalog") %}{% endmacro %}

{% macro default__get_relation_last_modified(information_schema, relations) %}{% do dbt._lacks('times of modification') %}{% endmacro %}

{% macro is_core_v2() %}{% do return(false) %}{% endmacro %}
