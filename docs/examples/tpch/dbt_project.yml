name: tpch
profile: tpch

models:
  tpch:
    staging: {+materialized: view, +schema: staging, +tags: staging}
    intermediate: {+materialized: ephemeral, +tags: intermediate}
    marts: {+materialized: table, +schema: marts, +tags: marts}
