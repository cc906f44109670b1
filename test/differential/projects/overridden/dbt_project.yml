# A project that replaces macros of the built-in materializations.
name: overridden
profile: overridden

snapshots:
  +unique_key: id
  +strategy: timestamp
  +updated_at: changed_at
  +hard_deletes: new_record
