"""Planning without tools. The embedded model plans well only as a choice among a few files."""

import re
from functools import partial

from agents.model.structured import read_reply, reply_schema
from agents.roles.planner import PlanStep, all_said, checked, index_prompt, plan_with, read_plan
from agents.runtime.index.overview import overview
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.small.profiles import profile_of
from schemas.calls import Prompt
from schemas.outcomes import Planned
from schemas.plan import Plan
from schemas.replies import SmallPlan
from workspace.git import paths
from workspace.git.draft import Draft

_SHOWN_CHARS = 12_000
_TEST_FILE_CHARS = 2_500


def plan(step: PlanStep) -> Planned:
    if profile_of(step).is_embedded:
        return plan_with(step, _choice_prompt, _read_choice)
    # It cannot ask for a file, and nobody after it can write one that the plan does not name.
    return plan_with(step, partial(index_prompt, room=_SHOWN_CHARS), partial(read_plan, allows_folders=False))


def _choice_prompt(step: PlanStep, base: Draft) -> Prompt:
    index = overview(step.store, step.base_tree, all_said(step), max_chars=1500)
    named = re.findall(r"(?<![\w./-])\w[\w/-]*\.[a-z]{1,4}\b(?![(.]\w)", all_said(step))
    new = [name for name in named if not any(path.endswith(name) for path in base.files)]
    choices = [*(index.relevant or list(base.files)[:25]), *new]
    choices = [path for path in choices if not (step.is_test(path) or step.is_check(path))]
    choices = paths.matching(step.task.files or ["*"], choices)[:8]

    schema = reply_schema(SmallPlan)
    for field in schema["properties"].values():
        # Given room for more, it repeats itself or invents work.
        field |= {"minItems": 1, "maxItems": 1}
    files = schema["properties"]["files_to_modify"]
    files["maxItems"] = min(max(len(set(named) & set(choices)), 1), 3)
    if choices:
        files["items"]["enum"] = list(dict.fromkeys(choices))
    return make_prompt(step, schema, index=index.text, rules=house_rules(step, base))


def _read_choice(step: PlanStep, base: Draft, text: str) -> Plan:
    chosen, profile = read_reply(SmallPlan, text), profile_of(step)
    tests: tuple[str, ...] = ()
    if profile.has_tester:
        tests = _nearest_test(step, base, chosen.files_to_modify)
    made = Plan(chosen.subtasks, chosen.acceptance_criteria, chosen.files_to_modify, tests)
    return checked(step, base, made, allows_folders=bool(profile.builder_tools))


def _nearest_test(step: PlanStep, base: Draft, sources: tuple[str, ...]) -> tuple[str, ...]:
    """The test file that is most about these sources, if the tester can be shown it whole."""
    relevant = overview(step.store, step.base_tree, "\n".join([*sources, all_said(step)])).relevant
    tests = [path for path in relevant if step.is_test(path) and not step.is_check(path)]
    return tuple(shown_files(base, paths.matching(step.task.files or ["*"], tests)[:1], _TEST_FILE_CHARS))
