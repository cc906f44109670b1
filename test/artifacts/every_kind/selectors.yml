selectors:
  - name: upstream
    description: What the orders are made from.
    definition: "+orders"
  - name: nightly
    definition:
      union:
        - {method: selector, value: upstream}
        - {tag: staging}
        - {method: path, value: models/marts, children: true}
        - "config.materialized:seed+"
        - exclude: ["resource_type:snapshot"]
