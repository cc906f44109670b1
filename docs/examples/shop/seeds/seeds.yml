seeds:
  - name: tax_rates
    config:
      column_types: {tax_rate: "decimal(5, 4)"}
