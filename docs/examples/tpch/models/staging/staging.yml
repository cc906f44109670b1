models:
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - not_null
          - relationships:
              arguments: {to: ref('stg_customers'), field: customer_id}
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [F, O, P]}

  - name: stg_line_items
    columns:
      - name: line_item_id
        data_tests: [unique, not_null]
      - name: discount
        description: A fraction of the list price.
        data_tests:
          - dbt_expectations.expect_column_values_to_be_between:
              name: discount_is_a_fraction
              arguments: {min_value: 0, max_value: 1}
