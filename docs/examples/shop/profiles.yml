shop:
  target: lake
  outputs:
    lake: {type: trino, host: localhost, user: shop, database: iceberg, schema: shop, threads: 2}
