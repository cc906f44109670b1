selectors:
  - name: upstream_models
    definition:
      intersection:
        - {method: tag, value: mart, parents: true}
        - resource_type:model
        - exclude: [package:kit]
  - name: careful
    definition: {method: fqn, value: base, indirect_selection: cautious}
