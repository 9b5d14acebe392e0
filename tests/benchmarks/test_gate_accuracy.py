import json
import sys

from tests.support.api import Refuse
from tests.support.script import grades

ASKS = grades(2, questions=[{"text": "Which rate?", "options": []}], parts=[], reformulation="")
ROWS = [{"text": "Show the invoice date in the orders table", "label": "good", "lang": "en"}]


def measure(world, *flags, code=0):
    path = world.folder / "requests.jsonl"
    path.write_text("\n".join(map(json.dumps, ROWS)))
    world.command = [sys.executable, "-m", "benchmarks.gates.accuracy"]
    return " ".join(world.cli(*flags, path, code=code).output.split())


def test_the_figures_are_the_models_only_when_it_is_asked_for_and_answers(world):
    world.roles["reflexive"] = ASKS
    assert "good stopped 0.0%" in measure(world) and not world.api.seen
    shown = measure(world, "--model")
    assert "good stopped 100.0%" in shown and f"Judged by {world.api.seen[0].body['model']}" in shown
    world.roles["reflexive"] = Refuse(400)
    shown = measure(world, "--model", code=1)
    assert "the model gave no judgement" in shown and "stopped" not in shown
