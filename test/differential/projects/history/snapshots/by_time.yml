snapshots:
  - name: by_time
    relation: source('raw', 'items')
    config: {strategy: timestamp, unique_key: id, updated_at: changed_at, indexes: [{columns: [id]}]}
  - name: by_time_with_deletions
    relation: source('raw', 'items')
    config: {strategy: timestamp, unique_key: id, updated_at: changed_at, hard_deletes: new_record}
