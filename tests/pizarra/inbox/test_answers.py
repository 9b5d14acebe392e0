"""Only an explicit act approves."""

import json

from tests.support import script
from tests.support.script import plan, writes

GUTTED = script.unit_test("zero", "True")


def gut_the_test(world):
    world.roles["planner"] = plan(test_files=["test_calc.py"])
    world.roles["tester"] = writes({"test_calc.py": GUTTED})


def test_altered_tests_are_asked_about_after_the_review_and_a_yes_delivers_at_once(world):
    gut_the_test(world)
    for name in ("command", "file", "copied", "phrase"):
        world.submit(name)
    world.run(code=3)
    assert world.kinds("command")[-2:] == ["reviewed", "asked"]
    assert "pizarra approve command" in world.notice("command")
    calls = len(world.api.seen)

    world.cli("approve", "command")
    asked = {"command": "approve", "task_id": "file", "seq": len(world.trail("file"))}
    world.drop("file.json", json.dumps(asked))
    world.drop("copied.md", f"{world.notice('copied')}\npizarra approve copied\n")
    world.cli("answer", "phrase", "Ok, go ahead!")
    world.run()

    assert len(world.branches()) == 4 and len(world.api.seen) == calls
    assert "(approved)" in world.report("command")


def test_words_that_are_no_published_phrase_deliver_nothing(world):
    gut_the_test(world)
    said = ["Qué va!", "ok change the plan", "is this correct", "yes, and add a test"]
    for number in range(len(said)):
        world.submit(f"t{number}")
    world.run(code=3)
    for number, text in enumerate(said):
        world.cli("answer", f"t{number}", text)
    world.run(code=3)
    assert world.branches() == []
    assert [world.kinds(f"t{number}").count("planned") for number in range(len(said))] == [1, 2, 2, 1]


def test_verbatim_words_ask_for_a_new_plan_whatever_they_are(world):
    world.roles["planner"] = plan(design_choice="Floats, and not decimals.")
    for text in ("yes", "cancel"):
        world.submit(text)
    world.run(code=3)
    assert "Floats, and not decimals" in world.notice("yes")
    for text in ("yes", "cancel"):
        answer = {"command": "answer", "task_id": text, "seq": len(world.trail(text)), "text": text}
        world.drop(f"{text}.json", json.dumps(answer | {"verbatim": True}))
    world.run(code=3)
    assert len(world.api.of("planner")) == 4 and not world.api.of("builder")


def test_approve_is_refused_where_it_would_mean_something_else(world):
    gut_the_test(world)
    world.configure(max_corrections=0)
    world.roles["reviewer"] = lambda request: script.reject() if request.task == "stuck" else script.APPROVE
    world.submit("stuck")
    world.submit("asks")
    world.run(code=3)
    assert "waits for no approval" in world.cli("approve", "stuck", code=1).stderr
    assert "(not approved)" in world.notice("stuck")

    approval = {"command": "approve", "task_id": "asks", "seq": len(world.trail("asks"))}
    world.drop("stale.json", json.dumps(approval | {"seq": 2}))
    world.drop("bare.json", json.dumps(approval | {"seq": None}))
    world.drop("wordy.json", json.dumps(approval | {"text": "but keep the old case"}))
    world.run(code=3)
    assert "stale" in (world.board / "rejected" / "stale.json.error.txt").read_text()
    assert f"add `seq: {approval['seq']}`" in (world.board / "rejected" / "bare.json.error.txt").read_text()
    assert "takes no text" in (world.board / "rejected" / "wordy.json.error.txt").read_text()
    assert world.branches() == []


def test_the_word_architecture_in_a_request_waits_for_nobody(world):
    world.submit(task="Print the CPU architecture in the banner of calc.py", skip_gates=False)
    world.run()
    assert world.branches() == ["pizarra/fix"]
