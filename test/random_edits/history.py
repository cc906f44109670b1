"""A sequence of changes and builds, all drawn from one seed."""

from __future__ import annotations

import json
from collections import Counter
from random import Random
from typing import Any

from database import Database
from random_edits.coverage import SITUATIONS
from random_edits.properties import Build
from random_edits.world import CHANGES, CLEAN_IDS, Roles, World

# What takes access away shows the most faults, so it is drawn more often.
DECK = [*CHANGES, *["remove a hook"] * 5, *["set grants", "remove grants", "drop a column"] * 2]
DECK += ["become incremental", "become table", "change a key", "add a column"] * 2
MOST_BUILDS = 35


class History:
    def __init__(self, db: Database, owner: Database, roles: Roles, seed: str) -> None:
        self.random = Random(seed)
        self.world = World(db, roles, self.random)
        self.owner = owner
        self.deck = self.random.sample(DECK, len(DECK))
        self.counts: Counter[str] = Counter()
        self.described: dict[str, str] = {}

    def change(self, count: int) -> None:
        """A change that finds nothing to apply to stays in the deck for later."""
        for title in list(self.deck):
            if count > 0 and CHANGES[title](self.world):
                self.world.log.append(f"-- {title}")
                self.deck.remove(title)
                self.counts[title] += 1
                count -= 1

    def log_edits(self) -> None:
        project = self.world.project
        texts = {"on-run-end": str(project.end_hooks("p"))}
        for node in project.nodes:
            texts[node.name] = f"{node.file()[1]!r} {json.dumps(node.config())} {node.tests}"
        self.world.log += [f"{k}: {v}" for k, v in texts.items() if self.described.get(k) != v]
        self.described = texts

    def draw_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if self.random.random() < 0.25:
            options["full_refresh"] = True
        if self.random.random() < 0.25:
            chosen = self.world.pick().name + self.random.choice(("", "+"))
            options["selection"] = " ".join([chosen, *sorted(self.world.rerouted)])
        return options

    def build(self, **options: Any) -> Build:
        way = self.random.choice(("with workers", "in a transaction"))
        self.log_edits()
        self.world.log.append(f"BUILD {way} {options}")
        build = Build(self.world, self.owner, way == "in a transaction", **options)
        self.world.log += [f"  {name} failed: {why}" for name, why in build.failures.items()]
        self.world.rerouted -= build.built
        faults = build.faults()
        assert not faults, "\n".join(faults)
        self.counts.update(["builds", *(title for title, met in SITUATIONS.items() if met(build))])
        return build

    def repair(self, build: Build) -> dict[str, Any]:
        """Does what a person would about the failures. Returns the options for the next build."""
        world, messages = self.world, " ".join(build.failures.values())
        world.remove(
            [o for o in world.outsiders if o.name in messages or o.node.name in build.failures]
        )
        world.change_data(CLEAN_IDS)
        return {"full_refresh": True} if self.random.random() < 0.7 else {}

    def run(self) -> None:
        build = self.build()
        while self.deck and self.counts["builds"] < MOST_BUILDS:
            if build.failures and self.random.random() < 0.8:
                build = self.build(**self.repair(build))
            else:
                self.change(self.random.randint(2, 5))
                build = self.build(**self.draw_options())

        # No failure is for ever.
        self.world.remove(self.world.outsiders[::-1])
        self.world.change_data(CLEAN_IDS)
        assert not self.build(full_refresh=True).failures
