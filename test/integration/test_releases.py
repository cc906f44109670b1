"""Databases were made by the released scripts, so a change belongs in an update script."""

import hashlib
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "sql"
RELEASED = {
    "transformer--0.1.0.sql": "109cbaf61750814efeec851177bac4aebdbda2fd13e3dbdd430d962a9715fe3e",
}


def test_released_scripts_are_unchanged():
    digests = {name: hashlib.sha256((SCRIPTS / name).read_bytes()).hexdigest() for name in RELEASED}
    assert digests == RELEASED
