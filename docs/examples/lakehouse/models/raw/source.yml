sources:
  - name: web
    schema: lake
    config: {tags: "layer:raw"}
    tables: [{name: raw_web__accounts}, {name: raw_web__invoices}]
