"""The situations that a sample of histories must reach, or its checks would prove little."""

from __future__ import annotations

from collections.abc import Callable

from random_edits.properties import Build


def rebuilt(build: Build) -> set[str]:
    return build.built & build.before.relations.keys()


def rebuilds_under(build: Build, sort: str) -> bool:
    return any(o.sort == sort and o.node.name in rebuilt(build) for o in build.world.outsiders)


def fails_over_an_outsider(build: Build) -> bool:
    return any(o.name in why for o in build.world.outsiders for why in build.failures.values())


def takes_access_away(build: Build) -> bool:
    return any(
        build.before.relations[name].readable[role]
        and not build.after.relations[name].readable[role]
        for name in rebuilt(build)
        for role in build.world.roles.readers
    )


SITUATIONS: dict[str, Callable[[Build], object]] = {
    "no node fails": lambda b: b.built and not b.failures,
    "a node fails": lambda b: b.failures,
    "a node fails and keeps its relation": lambda b: b.failures.keys() & b.before.relations.keys(),
    "a node fails over an outside object": fails_over_an_outsider,
    "with workers": lambda b: not b.in_transaction,
    "in a transaction": lambda b: b.in_transaction,
    "a full refresh": lambda b: "full_refresh" in b.options,
    "a selection": lambda b: "selection" in b.options,
    "a batch is added": lambda b: any(b.added_to(b.node(name)) for name in rebuilt(b)),
    "a relation changes its shape": lambda b: b.remade_a_relation,
    "a reader loses access": takes_access_away,
    "rebuilt with a grant made by hand": lambda b: rebuilt(b) & {n for n, _ in b.world.hand_grants},
    "rebuilt under an outside view": lambda b: rebuilds_under(b, "view"),
    "rebuilt under a foreign key": lambda b: rebuilds_under(b, "foreign key"),
    "rebuilt with a child": lambda b: rebuilds_under(b, "child"),
}
