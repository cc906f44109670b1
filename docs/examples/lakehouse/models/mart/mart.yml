models:
  - name: fct_invoices
    columns:
      - {name: invoice_id, data_tests: [unique, not_null]}
