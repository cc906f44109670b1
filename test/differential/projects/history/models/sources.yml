sources:
  - name: raw
    schema: public
    tables:
      - name: items
        config:
          loaded_at_field: changed_at
          freshness:
            error_after: {count: 1, period: day}
      - name: events
        config:
          event_time: happened_at
          loaded_at_field: happened_at
          freshness:
            warn_after: {count: 1, period: minute}
            error_after: {count: 9, period: day}
