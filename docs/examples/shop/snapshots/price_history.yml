snapshots:
  - name: price_history
    relation: ref('stg_products')
    config: {unique_key: product_id, strategy: check, check_cols: [price]}
