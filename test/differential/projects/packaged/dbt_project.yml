# Packages, macros, config and selection.
name: packaged
profile: packaged
dispatch:
  - {macro_namespace: kit, search_order: [shim, packaged, kit]}
vars:
  everywhere: root
  chosen: "{{ ref('base') }}"
  kit: {scoped: root for kit}
models:
  +meta: {owner: root, level: project}
  packaged:
    marts:
      +tags: mart
      +schema: marts
      +enabled: "{{ target.type == 'postgres' | as_bool }}"
  kit:
    +materialized: table
