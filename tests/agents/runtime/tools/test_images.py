import pytest

from agents.jobs import connect
from agents.model import pictures, window
from agents.model.access import model_access
from agents.model.interface import CallError, Turn
from agents.model.meter import Meter, most_tokens
from agents.runtime.conversation import take_turns
from agents.runtime.step import Step
from agents.runtime.tools.toolbox import Toolbox, offered
from blackboard.calls import step_files
from schemas.base import Ref
from schemas.calls import Feedback, Prompt, Reply, ToolResult, Usage
from schemas.config import Config
from schemas.inbox import Attachment
from tests.pizarra.ui.test_every_view import client_of
from tests.support.api import Say
from tests.support.bench import needs_sandbox
from tests.support.calling import ASK
from tests.support.chat_server import ChatServer
from tests.workspace.sandbox.test_run_images import picture

SHOT = picture()
READ = ("read_file", {"path": "logo.txt"})


@pytest.fixture
def talk(api, bench, monkeypatch):
    """Plays the replies in order, with real tools, and returns the step's files."""
    bench.use({"logo.txt": SHOT, "cut.png": SHOT[:-200], "gif.md": "GIF89a is a format.\n"})
    step = bench.step({}, 'cp logo.txt "$PIZARRA_SHOW/test.png"')
    monkeypatch.setattr(Step, "tools", ("read_file", "run_command", "run_tests"))

    def play(*replies, **settings):
        waiting = [*replies, Say("Done")]
        api.roles["builder"] = lambda request: waiting.pop(0)
        files = step_files(bench.board, "fix", "0002-build")
        meter = Meter(
            model_access(Config(**settings), "builder", ""), files, "builder", "fix", connect=connect
        )
        prompt = Prompt("v", "Be brief.", "Look.", offered(step), None)
        assert take_turns(meter, lambda: prompt, str, Toolbox(step, bench.draft())) == "Done"
        return files

    return play


@needs_sandbox
def test_images_come_inside_the_results_and_are_on_record(api, talk, monkeypatch):
    command = 'cp logo.txt cut.png "$PIZARRA_SHOW"; exit 1'
    reads = [("read_file", {"path": path}) for path in ("logo.txt", "cut.png", "gif.md")]
    calls = Say(tools=(("run_command", {"command": command}), ("run_tests", {}), *reads))
    files = talk(calls)
    ran, tested, read, cut, text = api.seen[-1].results
    for result in (ran, tested, read):
        assert [block["type"] for block in result["content"]] == ["text", "image"]
    assert api.seen[-1].images == [("image/png", SHOT)] * 3
    assert "[Not shown: cut.png: the image is damaged" in ran["content"][0]["text"]
    assert cut["is_error"] and "damaged" in cut["content"]
    assert "is a format" in text["content"]
    assert (files.board.root / files.calls()[0].files[-1].path).read_bytes() == SHOT
    talk()
    assert len(api.seen) == 2
    # A step on the bench has no trail to audit.
    monkeypatch.setattr("pizarra.ui.web.conversation_page.check_task", lambda board, task_id: None)
    client, page = client_of(files.board), "/tasks/fix/conversations/0002-build"
    address = f"{page}/images/{files.calls()[0].files[-1].sha256}"
    assert client.get(page).text.count(f'<img src="{address}') == 3
    served = client.get(address)
    assert (served.content, served.headers["content-type"]) == (SHOT, "image/png")
    assert client.get(f"{page}/images/{files.calls()[0].files[0].sha256}").status_code == 404


@pytest.mark.parametrize("takes_images", [True, False])
def test_a_chat_server_gets_the_image_or_is_told_in_words(api, talk, takes_images):
    api.chat = ChatServer(takes_images=takes_images)
    talk(Say(tools=(READ,)), backend="openai", base_url=api.url, models={"default": "m"})
    assert len(api.seen[-1].images) == takes_images
    assert ("cannot see logo.txt" in api.seen[-1].text) != takes_images


def test_a_conversation_with_too_many_images_starts_again_with_the_newest(api, talk):
    talk(Say(tools=(READ,) * 22), Say(tools=(READ,) * 2))
    assert [len(seen.images) for seen in api.seen] == [0, 20, 2]
    assert "Not shown after all: logo.txt" in api.seen[1].results[-1]["content"]
    assert api.seen[2].turn == 0


def sized(size):
    return Attachment("a", "image/png", Ref("tasks/fix/artifacts/a.png", "0" * 64, size))


def test_a_request_has_room_for_only_so_many_bytes():
    large, small = sized(3_900_000), sized(1000)
    assert pictures.fitting([large] * 3, [large, large, small]) == (large, small)


@pytest.mark.parametrize("usage", [Usage(), Usage(100, 10)])
def test_an_image_counts_as_tokens_whatever_its_bytes(usage):
    result = ToolResult("1", "", False, images=(sized(3_000_000),))
    request = ASK.followed_by(Turn(Reply("tool_use", "", (), usage, None), Feedback((result,))))
    assert most_tokens(request, 5000) - most_tokens(request, 0) == 5000
    assert 2500 < window.usual_tokens(request) < 3000


def test_only_a_rejection_is_tried_again_without_images():
    assert pictures.may_be_refused(CallError("HTTP 500: image input is not supported", "wait", billed=False))
    assert not pictures.may_be_refused(CallError("HTTP 529: overloaded", "wait", billed=False))
    assert not pictures.may_be_refused(CallError("the image broke the stream", "none", billed=True))
