models:
  - name: base
    config: {group: core}
    columns:
      - name: id
        data_tests:
          - unique
          - kit.at_least: {arguments: {least: 1}, config: {tags: nightly}}
  - name: counted
    columns:
      - name: id
        data_tests:
          - relationships: {arguments: {to: ref('base'), field: id}}
  - name: switched_off
    columns: [{name: id, data_tests: [unique]}]

groups:
  - {name: core, owner: {name: Core}}

exposures:
  - {name: report, type: dashboard, owner: {name: Core}, depends_on: [ref('counted')]}
