sources:
  # Written for Snowflake's sample data. Here it is the schema tpch_sf1 of this database.
  - name: tpch
    database: SNOWFLAKE_SAMPLE_DATA
    schema: TPCH_SF1
    tables:
      - name: region
      - name: nation
      - name: customer
      - name: lineitem
      - name: orders
        loaded_at_field: o_orderdate::timestamp
        freshness:
          warn_after: {count: 2, period: day}
          error_after: {count: 7, period: day}
