models:
  - name: members
    description: "{{ doc('member') }}"
    config:
      contract: {enforced: true}
      indexes: [{columns: [zip, name], unique: true}]
    constraints:
      - {type: check, name: is_named, expression: length(name) > 0}
    columns:
      - {name: id, data_type: int, description: The key., constraints: [{type: primary_key}]}
      - {name: name, data_type: string, constraints: [{type: not_null}, {type: unique}]}
      - name: zip
        data_type: varchar(5)
        data_tests:
          - not_null:
              config: {severity: warn, store_failures: true}
          - accepted_values:
              arguments: {values: ["1"]}
              config: {warn_if: "> 0", error_if: "> 1", store_failures_as: view}
          - unique:
              config: {where: id > 1, store_failures: true, schema: kept}
  - name: visits
    config: {contract: {enforced: true}}
    columns:
      - name: member_id
        data_type: integer
        data_tests:
          - relationships:
              arguments: {to: ref('members'), field: id}
      - {name: visits, data_type: integer, constraints: [{type: check, expression: visits >= 0}]}
  - name: broken_type
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: integer}]
  - name: broken_check
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: integer, constraints: [{type: check, expression: id > 0}]}]
  - name: names
    columns: [{name: id, data_tests: [unique]}]
    versions: [{v: 1, config: {alias: old_names}}, {v: 2}]

unit_tests:
  - name: names_are_shouted
    model: names
    versions: {include: [2]}
    overrides: {vars: {bonus: 7}}
    given: [{input: ref('members'), rows: [{id: 1, name: " di "}, {id: 2}]}]
    expect: {format: csv, rows: "name,bonus\n,7\nDI,7"}
  - name: wrongly_expects_two
    model: after_failed_test
    given: [{input: ref('members'), format: sql, rows: select 1 as id}]
    expect: {rows: [{id: 2}]}
