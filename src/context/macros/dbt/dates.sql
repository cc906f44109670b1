{# Dates and times, in SQL and in templates. #}

{% macro postgres__current_timestamp() %}now(){% endmacro %}

{% macro default__current_timestamp_backcompat() %} current_timestamp::timestamp {% endmacro %}

{% macro postgres__current_timestamp_backcompat() %} current_timestamp::{{ type_timestamp() }} {% endmacro %}

{% macro postgres__current_timestamp_in_utc_backcompat() %} (current_timestamp at time zone 'utc')::{{ type_timestamp() }} {% endmacro %}

{% macro default__date(year, month, day) -%}
    to_date('{{ modules.datetime.date(year, month, day).isoformat() }}', 'YYYY-MM-DD')
{%- endmacro %}

{% macro default__date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}

{% macro default__dateadd(datepart, interval, from_date_or_timestamp) %} dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }}) {% endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) %} {{ from_date_or_timestamp }} + ((interval '1 {{ datepart }}') * ({{ interval }})) {% endmacro %}

{% macro default__datediff(first_date, second_date, datepart) %}datediff({{ datepart }}, {{ first_date }}, {{ second_date }}){% endmacro %}

{# Counts boundaries crossed: those of a coarser unit, scaled, plus the change in this field. #}
{% macro postgres__datediff(first_date, second_date, datepart) -%}
    {%- set units = {
        'year': (none, 1, 'date'),
        'quarter': ('year', 4, 'date'),
        'month': ('year', 12, 'date'),
        'hour': ('day', 24, 'timestamp'),
        'minute': ('hour', 60, 'timestamp'),
        'second': ('minute', 60, 'timestamp'),
        'millisecond': ('minute', 60000, 'timestamp'),
        'microsecond': ('minute', 60000000, 'timestamp'),
    } -%}
    {%- if datepart == 'day' %} (({{ second_date }})::date - ({{ first_date }})::date)
    {%- elif datepart == 'week' %} ({{ dbt.postgres__datediff(first_date, second_date, 'day') }} / 7
        + (date_part('dow', ({{ first_date }})::timestamp) > date_part('dow', ({{ second_date }})::timestamp))::integer
        - case when {{ first_date }} <= {{ second_date }} then 0 else 1 end)
    {%- elif datepart in units -%}
        {%- set coarser, factor, type = units[datepart] %} (
        {%- if coarser %}{{ dbt.postgres__datediff(first_date, second_date, coarser) }} * {{ factor }} + {% endif -%}
        floor(date_part('{{ datepart }}', ({{ second_date }})::{{ type }}))
        - floor(date_part('{{ datepart }}', ({{ first_date }})::{{ type }})))
    {%- else -%}
        {%- do exceptions.raise_compiler_error('datediff does not support the date part "' ~ datepart ~ '"') -%}
    {%- endif %} {% endmacro %}

{% macro _last_day_after(date, datepart, unit, count) -%}
    cast({{ dbt.dateadd('day', '-1', dbt.dateadd(unit, count, dbt.date_trunc(datepart, date))) }} as date)
{%- endmacro %}

{% macro default_last_day(date, datepart) -%}
    {{ dbt._last_day_after(date, datepart, datepart, '1') }}
{%- endmacro %}

{% macro default__last_day(date, datepart) -%}
    {{ dbt.default_last_day(date, datepart) }}
{%- endmacro %}

{# An interval cannot be given in quarters. #}
{% macro postgres__last_day(date, datepart) -%}
    {{ dbt._last_day_after(date, datepart, 'month', '3') if datepart == 'quarter'
       else dbt.default_last_day(date, datepart) }}
{%- endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
    {% set query = 'select ' ~ dbt.datediff(start_date, end_date, datepart) %}
    {% do return(run_query(query)[0][0] if execute else 1) %}
{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) %}
    select *
    from (
        select ({{ dbt.dateadd(datepart, 'generated_number - 1', start_date) }}) as date_{{ datepart }}
        from (
            {{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}
        ) as numbers
    ) as periods
    where date_{{ datepart }} <= {{ end_date }}
{% endmacro %}

{% macro convert_datetime(date_str, date_fmt) %}
    {% do return(try_or_compiler_error(
        'date "' ~ date_str ~ '" does not have the format "' ~ date_fmt ~ '"',
        modules.datetime.datetime.strptime, date_str.strip(), date_fmt)) %}
{% endmacro %}

{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
    {% set first = convert_datetime(start_date_str, in_fmt) %}
    {% set last = first if end_date_str is none else convert_datetime(end_date_str, in_fmt) %}
    {% if last < first %}
        {% do exceptions.raise_compiler_error('the range starts at ' ~ first ~ ', after its end at ' ~ last) %}
    {% endif %}
    {% set dates = [] %}
    {% for offset in range((last - first).days + 1) %}
        {% set day = first + modules.datetime.timedelta(days=offset) %}
        {% do dates.append(day.strftime(out_fmt) if out_fmt else day) %}
    {% endfor %}
    {% do return(dates) %}
{% endmacro %}

{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
    {% set bounds = (raw_partition_date | string).split(',') %}
    {% if bounds | length > 2 %}
        {% do exceptions.raise_compiler_error('expected one date or two, not "' ~ raw_partition_date ~ '"') %}
    {% endif %}
    {% do return(dates_in_range(bounds[0], bounds[-1], date_fmt)) %}
{% endmacro %}

{% macro py_current_timestring() -%}
    {{ modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f') }}
{%- endmacro %}
