"""The differences between what dbt left and what the extension left."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from textwrap import shorten

from conformance.state import WHOLE_COMMAND, Relation, Result, State

EXAMPLES = 3
LINE_WIDTH = 400


@dataclass
class Comparison:
    """Both map a node's id or a relation's name to lines that explain."""

    different: dict[str, list[str]] = field(default_factory=dict)
    unstable: dict[str, list[str]] = field(default_factory=dict)


def compare(dbt: State, ours: State, dbt_again: State | None = None) -> Comparison:
    """What dbt_again does not repeat is unstable: it is named, and left out of the comparison."""
    again = dbt_again or dbt
    comparison = Comparison()

    nodes = dbt.results.keys() | ours.results.keys()
    for node in [WHOLE_COMMAND] if WHOLE_COMMAND in nodes else sorted(nodes):
        first, second, our = (state.results.get(node) for state in (dbt, again, ours))
        if first != second:
            comparison.unstable[node] = [f"{describe(first)}, then {describe(second)}"]
        if our not in (first, second):
            comparison.different[node] = [f"dbt:  {describe(first)}", f"ours: {describe(our)}"]
    if WHOLE_COMMAND in comparison.different:
        return comparison

    for name in sorted(dbt.relations.keys() | ours.relations.keys()):
        theirs, mine = dbt.relations.get(name), ours.relations.get(name)
        if theirs is not None and mine is not None:
            compare_relation(comparison, name, theirs, again.relations.get(name, theirs), mine)
        elif theirs is not None and name not in again.relations:
            comparison.unstable[name] = ["exists after only one of the runs"]
        else:
            comparison.different[name] = ["only dbt has it" if theirs else "only we have it"]
    return comparison


def describe(result: Result | None) -> str:
    if result is None:
        return "no result"
    failures = f" with {result.failures} failures" if result.failures else ""
    return shorten(f"{result.status}{failures}  {result.message}", 2 * LINE_WIDTH)


def compare_relation(
    comparison: Comparison, name: str, dbt: Relation, again: Relation, ours: Relation
) -> None:
    lines = surplus("kind", [dbt.kind], [ours.kind])
    lines += surplus("column", enumerate(dbt.columns, 1), enumerate(ours.columns, 1))
    lines += surplus("property", dbt.properties, ours.properties)
    lines += surplus("error on reading", [dbt.read_error], [ours.read_error])

    names = [column for column, _ in dbt.columns]
    stable = stable_columns(dbt, again)
    if len(dbt.rows) != len(again.rows):
        comparison.unstable[name] = [f"{len(dbt.rows)} rows, then {len(again.rows)}"]
    else:
        if stable != names:
            comparison.unstable[name] = [", ".join(c for c in names if c not in stable)]
        shared = [column for column, _ in ours.columns if column in stable]
        if cells(dbt, shared) != cells(ours, shared):
            # Where single columns differ, those alone make the clearer example.
            shown = [c for c in shared if cells(dbt, [c]) != cells(ours, [c])] or shared
            lines += [f"rows: {len(dbt.rows)} and {len(ours.rows)}, in {', '.join(shown)}"]
            lines += surplus("row", cells(dbt, shown).elements(), cells(ours, shown).elements())
    if lines:
        comparison.different[name] = lines


def cells(relation: Relation, columns: list[str]) -> Counter[object]:
    names = [column for column, _ in relation.columns]
    places = [names.index(column) for column in columns]
    return Counter(tuple(row[place] for place in places) for row in relation.rows)


def stable_columns(first: Relation, second: Relation) -> list[str]:
    """Columns that have the same rows in both, when taken together."""
    names = [column[0] for column in first.columns if column in second.columns]
    if cells(first, names) == cells(second, names):
        return names
    stable: list[str] = []
    for name in names:
        if cells(first, [*stable, name]) == cells(second, [*stable, name]):
            stable.append(name)
    return stable


def surplus(what: str, dbt: Iterable[object], ours: Iterable[object]) -> list[str]:
    """Examples of what each side has and the other lacks."""
    theirs, mine = Counter(dbt), Counter(ours)
    return [
        f"{who} {what} {example}"[:LINE_WIDTH]
        for who, extra in (("dbt: ", theirs - mine), ("ours:", mine - theirs))
        for example in sorted(map(str, extra))[:EXAMPLES]
    ]
