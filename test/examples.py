"""The projects under docs/examples, and others on disk."""

from pathlib import Path

from database import Database

EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"


def read_project(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


def load_example(db: Database, name: str) -> None:
    db.execute((EXAMPLES / name / "raw.sql").read_text())
    db.load(name, read_project(EXAMPLES / name))
