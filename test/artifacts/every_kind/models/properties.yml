sources:
  - name: shop
    schema: raw
    tables:
      - name: orders
        config:
          loaded_at_field: ordered_at
          freshness: {warn_after: {count: 1, period: day}}
        columns:
          - {name: id, data_tests: [unique]}
      - name: missing
        config:
          loaded_at_field: at
          freshness: {error_after: {count: 2, period: hour}}

groups:
  - {name: finance, owner: {email: finance@example.com}}

models:
  - name: orders
    description: "{{ doc('orders') }}"
    config: {group: finance, access: public, meta: {tier: 1}}
    columns:
      - {name: id, description: The order's number., data_tests: [unique, not_null]}
      - name: country_id
        data_tests:
          - relationships: {arguments: {to: ref('countries'), field: id}}
      - name: cents
        data_tests:
          - below: {arguments: {bound: 3000}, config: {severity: warn}}
  - name: rates
    latest_version: 2
    config: {contract: {enforced: true}}
    columns:
      - {name: id, data_type: integer, constraints: [{type: primary_key}]}
    versions:
      - {v: 1, deprecation_date: 2999-01-01 00:00:00+00:00}
      - {v: 2, columns: [{include: all}, {name: rate, data_type: integer}]}
  - name: metricflow_time_spine
    time_spine: {standard_granularity_column: date_day}
    columns:
      - {name: date_day, granularity: day}

unit_tests:
  - name: prices_are_in_cents
    model: priced
    given:
      - {input: ref('stg_orders'), rows: [{id: 1, amount: 2}]}
    expect: {rows: [{id: 1, cents: 200}]}

exposures:
  - name: sales_report
    type: dashboard
    owner: {email: finance@example.com}
    depends_on: [ref('orders'), metric('revenue')]
