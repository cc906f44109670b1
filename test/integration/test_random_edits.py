"""However a project and its surroundings change, a build loses no row and leaks no access.

EDIT_HISTORIES says how many histories to try, and EDIT_SEED which.
"""

import os
from collections import Counter

from random_edits.coverage import SITUATIONS
from random_edits.history import History
from random_edits.world import CHANGES, Roles
from sampling import sample_seed

HISTORIES = int(os.environ.get("EDIT_HISTORIES", 3))
# A small sample can miss a situation by chance, and then draws more.
SPARE_HISTORIES = 10


def test_no_history_of_edits_loses_rows_or_leaks_access(db, new_role, capsys):
    seed = sample_seed("EDIT_SEED")
    with capsys.disabled():
        print(f"(EDIT_SEED={seed})", end=" ")
    names = [new_role(name) for name in ("owner", "application", "guest", "ann", "bob")]
    roles = Roles(*names[:3], readers=names[3:])
    owner = db.connect(user=roles.owner)
    counts = Counter()

    for number in range(HISTORIES + SPARE_HISTORIES):
        # A history's seed, given as EDIT_SEED, makes it the first.
        history_seed = f"{seed}.{number}" if number else seed
        history = History(db, owner, roles, history_seed)
        try:
            history.run()
        except Exception:
            print(*history.world.log, f"To repeat: EDIT_SEED={history_seed}", sep="\n")
            raise
        owner.call("drop", "p")
        counts += history.counts
        missed = [title for title in [*CHANGES, *SITUATIONS] if not counts[title]]
        if number + 1 >= HISTORIES and not missed:
            break

    print(f"{number + 1} histories: {counts}")
    assert missed == []
    assert counts["no node fails"] > counts["builds"] / 3
