models:
  - name: stg_web__accounts
    columns:
      - {name: row_hash, data_tests: [unique]}
      - {name: account_id, data_tests: [not_null]}
      - {name: etl_date, data_tests: [not_null]}

  - name: stg_web__invoices
    columns:
      - {name: row_hash, data_tests: [unique]}
      - {name: invoice_id, data_tests: [not_null]}
      - {name: etl_date, data_tests: [not_null]}
      - name: state
        data_tests:
          - accepted_values:
              arguments: {values: [open, paid]}
