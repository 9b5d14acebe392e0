"""A task through mini-swe-agent: its own loop and prompts, with our sandbox and our client for the model."""

import os
import re
import tempfile
from collections import Counter
from typing import Any

import yaml

from agents.model.interface import WINDOW_EXCEEDED, Request, Turn
from benchmarks.quality.attempt import Attempt, Solution
from benchmarks.quality.cases import TEST_COMMAND, shown
from schemas.calls import Feedback, Prompt, Reply
from workspace.sandbox import isolation
from workspace.sandbox.site import RunSite

# On import it greets, makes a folder in the user's home, and loads the keys that it finds there.
_SETTINGS = tempfile.TemporaryDirectory()
os.environ |= {"MSWEA_SILENT_STARTUP": "1", "MSWEA_GLOBAL_CONFIG_DIR": _SETTINGS.name}

from minisweagent import package_dir  # noqa: E402
from minisweagent.agents.default import DefaultAgent  # noqa: E402
from minisweagent.environments.local import LocalEnvironment  # noqa: E402
from minisweagent.exceptions import LimitsExceeded  # noqa: E402
from minisweagent.models.utils import actions_text  # noqa: E402

Json = dict[str, Any]
_CONFIG = yaml.safe_load((package_dir / "config" / "mini_textbased.yaml").read_text())
# Its own pattern takes only the first tag. Small models write the others, and should not lose by that.
_ACTION = r"```(?:mswea_bash_command|bash|sh)\s*\n(.*?)\n\s*```"
# It has no guard against loops, so it gets Pizarra's. On a CPU, one takes half an hour to end otherwise.
_GIVE_UP_AT = 5
_DURATION = re.compile(r" in \d+\.\d+s")


def solve(attempt: Attempt) -> Solution:
    case, folder = attempt.case, attempt.folder
    place = RunSite(folder, folder / "repo", folder / "board")
    case.make_repository(place.checkout)
    limits = {"step_limit": 0, "cost_limit": 0, "output_path": folder / "trajectory.json"}
    agent = DefaultAgent(PeerModel(attempt), PeerShell(place), **_CONFIG["agent"] | limits)
    # Pizarra's builder and the single call are shown the files. Without them, a small model edits blind.
    ending = agent.run(f"{shown(case.files())}{case.request}\n\nThe tests run with `{TEST_COMMAND}`.")
    file = place.checkout / case.file
    code = file.read_text(errors="replace") if file.is_file() and not file.is_symlink() else None
    return Solution(code, ending["exit_status"] == "Submitted")


class PeerShell(LocalEnvironment):
    def __init__(self, place: RunSite) -> None:
        super().__init__()
        self._place = place
        self._runs: Counter[tuple[str, str]] = Counter()

    def execute(self, action: Json, cwd: str = "", *, timeout: int | None = None) -> Json:
        ran = isolation.run(action["command"], self._place, "required", self.config.timeout, lambda: None)
        problem = "The command ran out of time." if ran.code is None else ""
        output = {"output": ran.output, "returncode": -1 if problem else ran.code, "exception_info": problem}
        self._check_finished(output)
        run = action["command"], _DURATION.sub("", ran.output)
        self._runs[run] += 1
        if self._runs[run] == _GIVE_UP_AT:
            raise _stop(f"the same command gave the same output {_GIVE_UP_AT} times")
        return output


class PeerModel:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._replies: list[Reply] = []

    def query(self, messages: list[Json]) -> Json:
        if self._attempt.tokens_left <= 0:
            raise _stop("the allowance is spent")
        system, task, *later = messages
        # Each reply is followed by one message: its command's output, or a complaint about its form.
        told = [message["content"] for message in later if message["role"] == "user"]
        turns = (Turn(r, Feedback(complaint=text)) for r, text in zip(self._replies, told, strict=True))
        prompt = Prompt("peer", system["content"], task["content"], (), None)
        reply = self._attempt.ask(Request(prompt, tuple(turns)))
        if reply.stop == WINDOW_EXCEEDED:
            raise _stop("the context window is full")
        self._replies.append(reply)
        if [one.stop for one in self._replies[-2:]] == 2 * ["max_tokens"]:
            raise _stop("two replies in a row were cut off")
        actions = actions_text.parse_regex_actions(
            reply.text,
            action_regex=_ACTION,
            format_error_template=_CONFIG["model"]["format_error_template"],
            template_kwargs={"finish_reason": "length" if reply.stop == "max_tokens" else "stop"},
        )
        return {"role": "assistant", "content": reply.text, "extra": {"actions": actions}}

    def format_message(self, **message: Any) -> Json:
        return message

    def format_observation_messages(self, message: Json, outputs: list[Json], values: Json) -> list[Json]:
        template = _CONFIG["model"]["observation_template"]
        return actions_text.format_observation_messages(
            outputs, observation_template=template, template_vars=values
        )

    def get_template_vars(self) -> Json:
        return {}

    def serialize(self) -> Json:
        return {}


def _stop(why: str) -> LimitsExceeded:
    return LimitsExceeded({"role": "exit", "content": why, "extra": {"exit_status": "LimitsExceeded"}})
