"""The table of roles. Each has a module and a prompt of its name in `agents/roles/`."""

from typing import TYPE_CHECKING, Literal, NamedTuple

OPUS, SONNET, HAIKU = "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"
READ = ("read_file", "list_files", "search")
TRY = (*READ, "run_command")
EDIT = (*TRY, "write_file", "edit_file", "move_file", "delete_file", "run_tests")


class RoleRow(NamedTuple):
    """`jobs` maps each function of the role's module to what a person reads while it runs.

    `model` is the default on Claude, or None if the role calls none. `tools` are all of its authority."""

    jobs: dict[str, str]
    model: str | None = None
    tools: tuple[str, ...] = ()


ROLES = {
    "reflexive": RoleRow({"reflect": "At the gates"}, HAIKU),
    "scope_governor": RoleRow({"scope": "At the gates"}),
    "planner": RoleRow({"plan": "Planning"}, OPUS, TRY),
    "tester": RoleRow({"write_tests": "Writing tests", "pin": "Adding tests"}, SONNET, EDIT),
    "builder": RoleRow({"build": "Building"}, SONNET, EDIT),
    "verifier": RoleRow(
        {"baseline": "Testing the base", "merge": "Merging", "probe": "Trying the tests", "verify": "Testing"}
    ),
    "reviewer": RoleRow({"review": "Reviewing"}, SONNET, TRY),
    "analyzer": RoleRow({"analyze": "Reading the diff"}, SONNET, READ),
    "security": RoleRow({"security": "Reviewing"}, SONNET, TRY),
    "quality": RoleRow({"quality": "Reviewing"}, SONNET, TRY),
    "synthesis": RoleRow({"synthesize": "Merging findings"}, OPUS, READ),
    # It has no job, and so no process: it runs inside `pizarra curate`.
    "curator": RoleRow({}, HAIKU),
}
ROLE_OF = {job: name for name, row in ROLES.items() for job in row.jobs}
AGENTS = tuple(name for name, row in ROLES.items() if row.jobs)
RUN_CODE = ("verifier", *(name for name, row in ROLES.items() if "run_command" in row.tools))
DEFAULT_MODELS = {name: row.model for name, row in ROLES.items() if row.model}

# Messages are checked against these names, which a type checker cannot read out of a table.
if TYPE_CHECKING:
    Role = str
    Job = str
    ModelKey = str
    EffortKey = str
else:
    Role = Literal[AGENTS]
    Job = Literal[tuple(ROLE_OF)]
    ModelKey = Literal[("default", *DEFAULT_MODELS, "last_correction", "fallback")]
    EffortKey = Literal[("default", *DEFAULT_MODELS)]
