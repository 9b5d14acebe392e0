"""Twenty small tasks with hidden tests, through Pizarra and through a single call to its builder's model.

python -m benchmarks.quality --backend local
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from agents.model import prices
from agents.model.access import model_access
from agents.model.interface import Request
from agents.model.providers import connect
from agents.runtime.prompting import fence
from agents.runtime.whole_files import fenced_files
from agents.workspace.git import repository
from agents.workspace.git.command import git
from benchmarks.quality.cases import TEST_COMMAND, Case, load_cases
from blackboard.board import Board, open_board
from pizarra.supervisor.intake.post import post_task
from pizarra.supervisor.processes import start_local_model
from pizarra.tasks.settings import Settings
from pizarra.tasks.summary import load_summary
from schemas.calls import Prompt
from schemas.config import Backend, Config
from schemas.errors import Invalid
from schemas.inbox import Task

SOLVED, WRONG, ESCALATED = "solved", "delivered but wrong", "escalated or no answer"
_ASK = (
    "\n\nFirst say in one sentence which line must change or be added, and how. "
    "Then write the complete corrected file in one code block."
)
Outcomes = dict[str, tuple[str, Decimal]]


def through_pizarra(board: Board, backend: Backend, cases: list[Case]) -> Outcomes:
    for case in cases:
        repo = board.new_repos / case.name
        repo.mkdir(parents=True)
        for name, text in case.files().items():
            (repo / name).write_text(text)
        repository.create(repo)
        post_task(board, Task(case.request, case.name, str(repo), test=TEST_COMMAND))
    command = [
        sys.executable,
        "-m",
        "pizarra",
        "run",
        "--once",
        "--board",
        str(board.root),
        "--backend",
        backend,
    ]
    if subprocess.run(command, stdout=sys.stderr).returncode not in (0, 3) or board.pause_notice.exists():
        sys.exit("the board could not run")
    outcomes = {}
    for case in cases:
        task = load_summary(board, case.name)
        assert task
        code = git(Path(task.repo), "show", f"{task.branch}:{case.file}").decode() if task.branch else None
        outcomes[case.name] = (_judge(case, code), Decimal(str(task.cost_usd)))
    return outcomes


def through_one_call(board: Board, config: Config, cases: list[Case]) -> Outcomes:
    with ExitStack() as stack:
        url = ""
        if config.backend == "local":
            server, url = start_local_model(board, config)
            stack.callback(server.stop)
        access = model_access(config, "builder", url)
        assert access
        # An answer takes about 150 tokens. After it the embedded model can ramble for minutes.
        access = replace(access, max_tokens=400) if access.profile == "embedded" else access
        outcomes = {}
        for case in cases:
            # The embedded model does worse when it sees the tests, so its builder is not shown them either.
            files = {case.file: case.code} if access.profile == "embedded" else case.files()
            shown = "".join(f"Here is {name}:\n\n{fence(text, name)}\n\n" for name, text in files.items())
            prompt = Prompt("single", "You are a careful programmer.", shown + case.request + _ASK, (), None)
            headers = {"x-pizarra-role": "builder", "x-pizarra-task": case.name}
            reply = connect(access).send(Request(prompt, ()), headers)
            try:
                code = fenced_files(reply.text, (case.file,))[case.file]
            except Invalid:
                code = None
            outcomes[case.name] = (_judge(case, code), prices.cost(access.price, reply.usage))
        return outcomes


def _judge(case: Case, code: str | None) -> str:
    return ESCALATED if code is None else SOLVED if case.passes(code) else WRONG


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=get_args(Backend))
    parser.add_argument("--config", type=Path, help="a config.toml, for other models or an openai server")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the board, to read later")
    parser.add_argument("--only", nargs="+", metavar="TASK")
    args = parser.parse_args()
    cases = [case for case in load_cases() if not args.only or case.name in args.only]
    with tempfile.TemporaryDirectory() as folder:
        board = open_board(args.keep or folder)
        if args.config:
            shutil.copy(args.config, board.config)
        config = Settings(board, args.backend).config
        ways = {"Pizarra": through_pizarra(board, config.backend, cases)}
        ways["One call"] = through_one_call(board, config, cases)
    for case in cases:
        print(f"{case.name:12}", *(f"{outcomes[case.name][0]:24}" for outcomes in ways.values()))
    for way, outcomes in ways.items():
        counts = Counter(outcome for outcome, _ in outcomes.values())
        cost = sum(usd for _, usd in outcomes.values())
        print(f"{way}:", *(f"{counts[name]} {name}," for name in (SOLVED, WRONG, ESCALATED)), f"${cost:.4f}")


if __name__ == "__main__":
    main()
