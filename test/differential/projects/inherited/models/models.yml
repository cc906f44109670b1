models:
  - name: parents
    description: "{{ var('about', 'Described.') }}"
    config: {contract: {enforced: true}}
    constraints:
      - {type: primary_key, columns: "{{ var('key', ['id']) }}"}
      - {type: unique, columns: "{{ var('unique', ['code']) }}"}
      - {type: check, expression: "id < {{ var('bound', 10) }}"}
      - {type: check, name: code_is_small, expression: "code < {{ var('bound', 10) }}0"}
    columns:
      - name: id
        data_type: int
        data_tests: [{unique: {config: {store_failures: true}}}]
      - {name: code, data_type: int}
  - name: children
    config: {contract: {enforced: true}}
    columns:
      - name: parent_id
        data_type: int
        constraints: [{type: foreign_key, to: ref('parents'), to_columns: [id]}]
  - name: kept
    config: {contract: {enforced: true}}
    columns:
      - name: id
        data_type: int
        constraints: [{type: check, expression: "id < {{ var('kept_bound', 10) }}"}]
  - name: shown
    description: "{{ var('about', 'Described.') }}"
    columns: "{{ var('documented', [{'name': 'id', 'description': 'A number.'}]) }}"
