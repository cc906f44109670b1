{# A generic test of our own: the days whose number of rows is far from the median of those before. #}
{% macro default__test_volume_anomaly(model, column_name='etl_date', days=7, tolerance=0.5,
                                      min_days=3, check_days=1, last_day=none) %}
    {%- for name, count in {'days': days, 'min_days': min_days, 'check_days': check_days}.items() %}
        {%- if count is not integer or not 1 <= count <= 366 %}
            {%- do exceptions.raise_compiler_error(name ~ ' must be a whole number from 1 to 366') %}
        {%- endif %}
    {%- endfor %}
    {%- if min_days > days %}
        {%- do exceptions.raise_compiler_error('min_days cannot be more than days') %}
    {%- elif tolerance is not number or tolerance < 0 %}
        {%- do exceptions.raise_compiler_error('tolerance must be a number, such as 0.5 for 50%') %}
    {%- endif %}
    {%- set span = days + check_days %}
    {%- set last = '(select last_date from volume_end)' %}
with volume_end as (
    select cast({{ last_day or 'max(' ~ column_name ~ ')' }} as date) as last_date
    {%- if not last_day %} from {{ model }}{% endif %}
),
volume_counts as (
    select {{ dbt.datediff('load_date', last, 'day') }} as age, n_records
    from (
        select cast({{ column_name }} as date) as load_date, count(*) as n_records
        from {{ model }}
        where {{ column_name }} >= {{ dbt.dateadd('day', 1 - span, last) }}
          and {{ column_name }} < {{ dbt.dateadd('day', 1, last) }}
        group by 1
    ) as loaded
),
{#- A day without rows counts as 0, unless it is before the first that has any. #}
volume_days as (
    select ages.age, coalesce(n_records, 0) as n_records
    from (values {% for age in range(span) %}({{ age }}){{ ', ' if not loop.last }}{% endfor %}) as ages (age)
    left join volume_counts on volume_counts.age = ages.age
    where exists (select 1 from {{ model }} where {{ column_name }} < {{ dbt.dateadd('day', 1 - span, last) }})
       or ages.age <= (select max(age) from volume_counts)
),
volume_history as (
    select checked.age, checked.n_records, earlier.n_records as earlier_records,
           row_number() over (partition by checked.age order by earlier.n_records) as place,
           count(*) over (partition by checked.age) as n_days
    from volume_days as checked
    join volume_days as earlier on earlier.age - checked.age between 1 and {{ days }}
    where checked.age < {{ check_days }}
)
select cast({{ dbt.dateadd('day', '-age', 'last_date') }} as date) as load_date, n_records,
       cast(usual_records as decimal(20, 1)) as usual_records
from (
    select age, n_records, avg(earlier_records) as usual_records
    from volume_history
    where n_days >= {{ min_days }} and 2 * place between n_days and n_days + 2
    group by age, n_records
) as compared
cross join volume_end
where abs(n_records - usual_records) > {{ tolerance }} * usual_records
   or n_records = 0 and {{ tolerance }} < 1
{% endmacro %}
