from dataclasses import replace

from tests.support import script
from tests.support.api import Refuse, Say, final, use
from tests.support.calling import use_dummy_access
from tests.support.chat_server import ChatServer
from tests.support.script import FIXED, in_turn, plan, reject, turns, writes

OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-5-6"
DONE = final(summary="Done.", blocker=None)
FIX = use("write_file", path="calc.py", content=FIXED)
REFUSAL = Say(stop="refusal")


def of(world, role, task_id):
    return [seen for seen in world.api.of(role) if seen.task == task_id]


def calls(world, task_id):
    return [call for entry in world.trail(task_id) for call in entry["calls"]]


def test_replies_are_as_long_as_the_budget_allows_and_the_cap_holds(world):
    def builder(seen):
        spends = {"output_tokens": seen.body["max_tokens"]} if seen.task == "greedy" else {}
        return replace(DONE if seen.turn else FIX, usage=spends)

    cut = in_turn(Say('{"sub', stop="max_tokens"), plan())
    world.roles.update(builder=builder, planner=lambda seen: cut(seen) if seen.task == "roomy" else plan())
    world.submit("roomy")
    world.submit("tight", budget_usd=0.45)
    world.submit("greedy", budget_usd=1)
    world.run(code=3)
    assert [seen.body["max_tokens"] for seen in of(world, "planner", "roomy")] == [16_000, 64_000]
    assert {seen.body["max_tokens"] for seen in of(world, "builder", "roomy")} == {64_000}
    assert all(35_000 < seen.body["max_tokens"] < 45_000 for seen in of(world, "builder", "tight"))
    assert sorted(world.branches()) == ["pizarra/roomy", "pizarra/tight"]
    greedy = world.status("greedy")
    assert greedy["reason"] == "budget" and 0.7 < greedy["cost_usd"] <= 1


def test_an_early_overload_is_free_and_a_forbidden_request_stops_one_task(world):
    replies = {
        "overloaded": in_turn(Say(fault="overloaded"), plan()),
        "forbidden": in_turn(Refuse(403, "permission_error", "Flagged")),
    }
    world.roles["planner"] = lambda seen: replies[seen.task](seen)
    for name in replies:
        world.submit(name)
    assert "paused" not in world.run(code=3).output
    assert (world.branches(), "Flagged" in world.notice("forbidden")) == (["pizarra/overloaded"], True)
    assert calls(world, "overloaded")[0]["cost_usd"] == "0"


def test_the_last_correction_and_a_refusal_go_to_another_model_and_are_shown(world):
    def builder(seen):
        if seen.task == "corrected":
            return writes(script.fresh_fix, f"Idea {seen.number}.")(seen)
        return DONE if seen.body["model"] == OPUS else turns(FIX, REFUSAL)(seen)

    sent_back = in_turn(reject("First fault."), reject("Second fault."), script.APPROVE)
    world.roles.update(builder=builder)
    world.roles["reviewer"] = lambda seen: sent_back(seen) if seen.task == "corrected" else script.APPROVE
    world.submit("corrected")
    world.submit("refused")
    world.run()

    opened = [seen for seen in of(world, "builder", "corrected") if seen.turn == 0]
    assert [seen.body["model"] for seen in opened] == [SONNET, SONNET, OPUS]
    tried = ("Idea 0.", "+# corrected 0", "First fault.", "Idea 1.", "Second fault.")
    assert all(text in opened[-1].prompt for text in tried)
    assert f"The last correction went to {OPUS} instead of {SONNET}" in world.report("corrected")
    assert f"last correction, on {OPUS}" in world.cli("show", "corrected").stdout

    assert "+    return a + b" in of(world, "builder", "refused")[-1].prompt
    assert world.delivered("calc.py", "refused").decode() == FIXED
    handed = [call["handover"] for call in calls(world, "refused") if call["handover"]]
    assert handed == [{"cause": "refusal", "instead_of": SONNET}]
    assert f"{SONNET} refused to answer as builder, so it was tried on {OPUS}" in world.report("refused")
    world.cli("replay", "refused")
    world.cli("audit")


def test_a_conversation_that_fills_the_window_goes_on_from_its_work(world):
    world.commit({"notes.txt": "".join(f"Line {n} of some long notes on sums.\n" for n in range(400))})
    world.api.window = 12_000
    look = use("read_file", path="notes.txt")
    later = {
        "near": replace(look, usage={"cache_read_input_tokens": 900_000}),
        "rejected": look,
        "stopped": Say(stop="model_context_window_exceeded"),
    }

    def builder(seen):
        if "Summary of your work so far" in seen.prompt:
            return DONE
        return later[seen.task] if seen.turn else replace(FIX, text="The sign is wrong.")

    world.roles["builder"] = builder
    for name in later:
        world.submit(name)
    world.run()
    assert len(of(world, "builder", "near")) == 3
    for name in later:
        last = of(world, "builder", name)[-1]
        assert last.turn == 0 and "The sign is wrong." in last.prompt and "+    return a + b" in last.prompt
        assert world.delivered("calc.py", name).decode() == FIXED
    world.cli("replay", "rejected")


def test_a_small_server_delivers_its_answer_and_never_its_draft_or_a_cut_prompt(world):
    world.configure(backend="openai", base_url=world.api.url, models={"default": "m"}, whole_files=True)
    world.api.chat = ChatServer(window=4096, truncates=True)
    readme = "# Calc\n\n```sh\npython3 calc.py\n```\n\nIt adds.\n"
    draft = f"<think>\ncalc.py\n```\n{FIXED}# A draft, which is longer.\n```\n</think>\n"
    world.roles["planner"] = plan(files_to_modify=["calc.py", "README.md"])
    world.roles["builder"] = Say(f"{draft}README.md\n```md\n{readme}```\n\ncalc.py\n```\n{FIXED}```")
    world.submit()
    world.submit("long", task=script.REQUEST + " It matters for many reasons." * 700)
    world.run(code=3)
    assert [world.delivered(path).decode() for path in ("calc.py", "README.md")] == [FIXED, readme]
    assert "OLLAMA_CONTEXT_LENGTH" in world.notice("long") and not of(world, "builder", "long")
    world.cli("replay", "fix")


def test_a_task_is_delivered_through_bedrock(world):
    use_dummy_access(world)
    world.configure(backend="bedrock", base_url=world.api.url, effort={"planner": "high"})
    world.submit()
    world.run()
    assert f"planner, global.anthropic.{OPUS}: $0.0" in world.report()
    assert world.api.of("planner")[0].body["output_config"]["effort"] == "high"
