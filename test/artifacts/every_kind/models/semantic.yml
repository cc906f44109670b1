semantic_models:
  - name: sales
    model: ref('orders')
    defaults: {agg_time_dimension: ordered_at}
    entities: [{name: sale, type: primary, expr: id}]
    dimensions: [{name: ordered_at, type: time, type_params: {time_granularity: day}}]
    measures:
      - {name: cents, agg: sum}
      - {name: sale_count, agg: sum, expr: 1}

metrics:
  - name: revenue
    label: Revenue
    type: simple
    type_params: {measure: cents}
    filter: "{{ Entity('sale') }} > 0"
  - name: weekly_revenue
    label: Weekly revenue
    type: cumulative
    type_params: {measure: cents, cumulative_type_params: {window: 7 days}}
  - name: growth
    label: Growth
    type: derived
    type_params:
      expr: revenue - earlier
      metrics: [revenue, {name: revenue, alias: earlier, offset_window: 1 month}]

saved_queries:
  - name: daily_revenue
    query_params:
      metrics: [revenue]
      group_by: ["TimeDimension('metric_time', 'day')"]
      where: ["{{ Entity('sale') }} > 1"]
    exports: [{name: daily, config: {export_as: table}}]
