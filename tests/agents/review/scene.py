"""A repository with a feature branch, and what the panel says about it."""

import json

from tests.support.api import final

QUERY = (
    "import db\n\n\ndef find(name):\n"
    "    rows = db.run(f\"select * from users where name = '{name}'\")\n    return rows[0]\n"
)
CLEAN = final(approved=True, issues=[])


def issue(description, severity="warning", file="users.py", line=5, **more):
    return {"description": description, "severity": severity, "file": file, "line": line, **more}


INJECTION = issue("A quote in name ends the SQL string.", "critical")
NO_ROWS = issue("An unknown name raises IndexError.", line=6)


def finds(*issues):
    return final(approved=True, issues=list(issues))


def merges(*issues):
    return final(summary="Adds a lookup.", issues=list(issues))


def set_up(world, files=None):
    """`feature` changes `files`, and `main` has moved on since. The checkout is left on `main`."""
    world.commit({"AGENTS.md": "Queries take parameters.\n", "db.py": "def run(sql):\n    return []\n"})
    world.git("switch", "-qc", "feature")
    world.commit(files or {"users.py": QUERY})
    world.git("switch", "-q", "main")
    world.commit({"later.py": "LATER = 1\n"})
    world.roles.update(
        analyzer=final(summary="It adds find()."), security=CLEAN, quality=CLEAN, synthesis=merges()
    )


def review(world, *arguments, code=0, **options):
    done = world.cli("review", *(arguments or ["main...feature"]), "--format", "json", code=code, **options)
    return json.loads(done.stdout)


def only_task(world):
    (folder,) = (world.board / "tasks").iterdir()
    return folder.name
