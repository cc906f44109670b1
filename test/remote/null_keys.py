"""What a null key means, checked in the same way on each engine."""

from projects import Project, model

STRATEGIES = {"merged": "merge", "swapped": "delete+insert"}


def rows_query(rows: str) -> str:
    columns = ", ".join(f"cast({name} as integer) as {name}" for name in "abv")
    return f"select {columns} from (values {rows}) t (a, b, v)"


def values(project: Project, relation: str) -> list[int]:
    return [row[0] for row in project.rows(relation, "v, a")]


def check_incremental_models(project: Project, key: list[str]) -> None:
    def models(rows: str) -> dict[str, str]:
        return {
            f"models/{name}.sql": model(
                "incremental", rows_query(rows), unique_key=key, incremental_strategy=strategy
            )
            for name, strategy in STRATEGIES.items()
        }

    project.succeed(models("(null, null, 1), (null, null, 2), (1, null, 3), (2, 2, 4)"))
    for _ in range(2):
        project.succeed(models("(null, null, 2), (null, null, 2), (null, null, 5), (1, null, 6)"))
        assert values(project, "merged") == values(project, "swapped") == [1, 2, 2, 4, 5, 6]
    if len(key) == 1:
        return

    project.remote("insert into @.merged values (1, null, 7)")
    failed = project.build(models("(1, null, 8), (null, 1, 9), (null, null, 10)"))
    assert "(a, b)=(1, null) matches 2 rows" in failed["merged"].message.lower()
    assert values(project, "merged") == [1, 2, 2, 4, 5, 6, 7]
    assert values(project, "swapped") == [1, 2, 2, 4, 5, 8, 9, 10]


def check_snapshot(project: Project) -> None:
    def take(day: str, rows: str) -> None:
        config = "strategy='check', check_cols='all', unique_key='a', hard_deletes='invalidate'"
        block = f"{{{{ config({config}) }}}} {rows_query(rows)}"
        clock = f"{{% macro snapshot_get_time() %}} date '{day}' {{% endmacro %}}"
        snapshot = f"{{% snapshot s %}} {block} {{% endsnapshot %}}"
        project.succeed({"snapshots/s.sql": snapshot, "macros/clock.sql": clock})

    take("2024-01-01", "(null, 0, 1), (null, null, 2), (1, 1, 3)")
    take("2024-01-02", "(null, null, 2), (null, 0, 4), (1, 1, 5)")
    versions = project.rows("s", "v, dbt_valid_to is null")
    assert versions == [(1, False), (2, True), (3, False), (4, True), (5, True)]
