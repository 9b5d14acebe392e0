"""Measures the gates: `python -m benchmarks.gates.accuracy [--model] [FILE.jsonl ...]`.

With no file it reads the held-out requests. A file's rows have `text` and either `expect` (pass, ask or
split) or `label` (good, vague or bundle), with `lang` and perhaps `prev_assistant`; or else `underspecified`
(0 to 3).
"""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from agents.gates.evaluate import evaluate
from agents.gates.prose import fold
from agents.model.access import model_access
from benchmarks.gates import examples
from benchmarks.gates.examples import STOPS, Example
from benchmarks.gates.variations import with_typo
from blackboard.board import open_board
from blackboard.config import load_config
from pizarra.ui.cli.gate_model import judge_as_task
from schemas.errors import PizarraError
from schemas.gates import GateResult

Judge = Callable[[str, str | None], GateResult]

_FINISHED = "Done, the tests pass."
_CODE = "```python\nfor row in rows:\n    save(row)  # fix and improve, then add tests\n```"
_TRACEBACK = 'Traceback (most recent call last):\n  File "app.py", line 3, in main\n    run()\nKeyError: 0'


def report_requests(data: Sequence[Example], judge: Judge) -> None:
    judged = [(example, judge(example.text, example.prev_assistant).action) for example in data]
    vague = [(example.lang, action in STOPS) for example, action in judged if example.expect == "ask"]
    good = [(bool(e.prev_assistant), action in STOPS) for e, action in judged if e.expect == "pass"]
    _share("vague stopped", [stopped for _, stopped in vague])
    for lang in ("en", "es"):
        _share(f"vague stopped, {lang}", [stopped for spoken, stopped in vague if spoken == lang])
    alone = [e for e in data if e.expect == "ask" and not e.prev_assistant]
    _share("vague stopped, after a bare report", [judge(e.text, _FINISHED).action in STOPS for e in alone])
    _share("bundles split", [action == "split" for example, action in judged if example.expect == "split"])
    _share("good stopped", [stopped for _, stopped in good])
    if any(replies for replies, _ in good):
        _share("good stopped, standalone", [stopped for replies, stopped in good if not replies])
        _share("good stopped, after a turn", [stopped for replies, stopped in good if replies])


def report_respellings(data: Sequence[Example]) -> None:
    before = [evaluate(example.text, example.prev_assistant).action for example in data]
    chance = Random(0)
    respellings: dict[str, Callable[[str], str]] = {
        "no accents or capitals": fold,
        "all capitals": str.upper,
        "a typo": lambda text: with_typo(text, chance),
        "a code block added": lambda text: f"{text}\n{_CODE}",
        "a traceback added": lambda text: f"{text}\n{_TRACEBACK}",
    }
    for name, respell in respellings.items():
        after = [evaluate(respell(example.text), example.prev_assistant).action for example in data]
        same = [(new in STOPS) == (old in STOPS) for new, old in zip(after, before, strict=True)]
        _share(f"same outcome, {name}", same)


def report_issues(issues: Sequence[tuple[str, int]], judge: Judge) -> None:
    judged = [(judge(text, None), label) for text, label in issues]
    _share("well-specified stopped", [result.action in STOPS for result, label in judged if label == 0])
    scores = [(result.score or 5.0, label >= 2) for result, label in judged]
    print(f"  {'AUROC of the score':38}{auroc(scores):.3f}")
    print(f"  {'AUROC of length alone':38}{auroc([(len(text), label >= 2) for text, label in issues]):.3f}")


def auroc(scored: Sequence[tuple[float, bool]]) -> float:
    """The chance that an underspecified issue scores below one that is not."""
    unclear = [score for score, underspecified in scored if underspecified]
    clear = [score for score, underspecified in scored if not underspecified]
    return (
        sum((low < high) + (low == high) / 2 for low in unclear for high in clear) / len(unclear) / len(clear)
    )


def _share(name: str, outcomes: Sequence[bool]) -> None:
    if outcomes:
        print(f"  {name:38}{sum(outcomes) / len(outcomes):6.1%}  ({sum(outcomes)} of {len(outcomes)})")


def gate_model() -> str:
    access = model_access(load_config(open_board(None)), "reflexive", "")
    if access is None:
        raise PizarraError("config.toml gives the gate no model: check `second_opinion` and `backend`")
    return access.model


def with_model(folder: Path, text: str, previous: str | None) -> GateResult:
    """Stops at the first failed call, so that no offline result is counted as the model's."""
    result = judge_as_task(open_board(None), folder, text, previous)
    if result.model_failure:
        raise PizarraError(f"the model gave no judgement: {result.model_failure}")
    return result


def measure(files: Sequence[Path], judge: Judge) -> None:
    if not files:
        for name, folder in examples.TEST_SETS.items():
            print(name)
            report_requests(examples.read(folder), judge)
            if judge is evaluate:
                report_respellings(examples.read(folder))
    for path in files:
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        print(path.name)
        if "underspecified" in rows[0]:
            report_issues([(row["text"], int(row["underspecified"])) for row in rows], judge)
        else:
            report_requests(examples.from_rows(rows), judge)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--model", action="store_true", help="the model-led gate, with your board's config")
    args = parser.parse_args()
    # The requests are about other projects, so the model is shown no repository.
    with TemporaryDirectory() as empty:
        try:
            print(f"Judged by {gate_model()}" if args.model else "Judged offline")
            measure(args.files, partial(with_model, Path(empty)) if args.model else evaluate)
        except PizarraError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
