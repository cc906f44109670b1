models:
  - name: orders
    description: Each order with its customer, place and discounted total.
    columns:
      - name: order_id
        data_tests: [unique, not_null]

  - name: revenue_by_region
    columns:
      - name: region
        data_tests: [unique, not_null]
      - name: revenue
        data_tests:
          - dbt_expectations.expect_column_values_to_be_between:
              name: revenue_is_not_negative
              arguments: {min_value: 0}
