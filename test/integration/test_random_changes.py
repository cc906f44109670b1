"""After changes of every kind, a build gives what one without reuse does."""

import os
from random import Random

from random_changes.changes import CHANGES
from random_changes.world import World
from sampling import sample_seed

ROUNDS = int(os.environ.get("CHANGE_ROUNDS", "0"))
SAMPLE = 12
KINDS = os.environ.get("CHANGE_KINDS")


def test_a_reused_result_is_never_stale(cluster):
    seed = sample_seed("CHANGE_SEED")
    print(f"CHANGE_SEED={seed}")
    dice = Random(seed)
    world = World(cluster)
    kinds = KINDS.split(",") if KINDS else [*CHANGES] * ROUNDS or dice.sample([*CHANGES], SAMPLE)
    dice.shuffle(kinds)
    assert {row.status for row in world.compare().values()} == {"success", "pass"}
    world.check_idle()

    for kind in kinds:
        world.in_transaction = dice.random() < 0.3
        print(kind, "in a transaction" if world.in_transaction else "")
        for is_all_unknown in CHANGES[kind](world, dice):
            reused = [name for name, row in world.compare().items() if row.action == "reused"]
            assert not (is_all_unknown and reused), reused
        world.check_idle()
    assert {row.status for row in world.compare().values()} <= {"success", "pass", "warn"}
    world.db.close()
