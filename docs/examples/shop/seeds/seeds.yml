seeds:
  - name: tax_rates
    config:
      column_types: {tax_rate: "numeric(5, 4)"}
