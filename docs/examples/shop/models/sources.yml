sources:
  - name: exports
    database: iceberg
    tables: [{name: stores}, {name: products}, {name: orders}]
