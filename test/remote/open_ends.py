"""A change of a snapshot's dbt_valid_to_current, checked in the same way on each engine."""

from projects import Project


def check_snapshot(project: Project) -> None:
    def take(end: str | None, rows: str) -> list[tuple[int, int | None]]:
        config = {"strategy": "timestamp", "updated_at": "changed", "unique_key": "id"}
        config |= {"dbt_valid_to_current": f"date '{end}'"} if end else {}
        query = f"select id, cast(changed as date) as changed from (values {rows}) t (id, changed)"
        block = f"{{{{ config(**{config!r}) }}}} {query}"
        project.succeed({"snapshots/s.sql": f"{{% snapshot s %}} {block} {{% endsnapshot %}}"})
        versions = project.rows("s", "id, dbt_valid_from, dbt_valid_to")
        return [(key, valid_to and valid_to.year) for key, _, valid_to in versions]

    assert take("9999-12-31", "(1, '2020-01-01'), (2, '2020-01-01')") == [(1, 9999), (2, 9999)]
    rows = "(1, '2021-01-01'), (2, '2020-01-01')"
    assert take("2999-01-01", rows) == [(1, 2021), (1, 2999), (2, 2999)]
    assert take(None, rows) == [(1, 2021), (1, None), (2, None)]
