"""What a model can be asked to do, and how much it can be shown at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from schemas.config import ModelPolicy, ProfileName


@dataclass(frozen=True)
class Profile:
    uses_tools: bool = True
    # If set, only the builder has tools: these, and only for files that are larger in all than this.
    builder_tools: tuple[str, ...] | None = None
    rewritten_bytes: int = 0
    # By role, where they differ from the role's own prompt and from `max_tokens`.
    prompts: Mapping[str, str] = field(default_factory=dict)
    role_max_tokens: Mapping[str, int] = field(default_factory=dict)
    max_tokens: int = 16_000
    # Thinking counts too. This is for the roles that edit on Claude, and for any reply that was cut off.
    long_max_tokens: int | None = 64_000
    # Bounds on a reply's fields of these names, for a server that enforces a schema as a grammar.
    reply_bounds: Mapping[str, Mapping[str, Mapping[str, int]]] = field(default_factory=dict)
    plans_by_choice: bool = False
    corrects_from_base: bool = False
    # It rewords the tests that it copies out, and each such task would wait for a person's approval.
    only_adds_tests: bool = False
    # Asked for a whole file, it drops blank lines, writes only the function that changes, or changes only a
    # comment. The tests may pass all the same.
    rewrites_carelessly: bool = False
    cites_findings: bool = True
    sees_images: bool = True
    # How much of each thing a prompt holds. A change's diff is shown whole unless it has a limit here.
    clipped_diff_chars: int | None = None
    attached_text_bytes: int = 100_000
    conventions_chars: int = 16_000
    files_chars: int = 40_000
    part_chars: int = 48_000
    findings_chars: int = 30_000
    analysis_chars: int = 6_000
    analysis_words: int = 200
    listed_files: int = 300
    listed_tests: int = 60


_WHOLE_FILES = Profile(uses_tools=False, prompts={"tester": "whole_files", "builder": "whole_files"})
# Unbounded, the embedded model repeats itself until it is cut off.
_FINDINGS = {"issues": {"maxItems": 2}, "description": {"maxLength": 300}}
# It has 8K of context, writes about 13 tokens a second, and copies its own mistakes out again.
_EMBEDDED = replace(
    _WHOLE_FILES,
    prompts={
        "planner": "planner_small",
        "tester": "whole_files_small",
        "builder": "whole_files_small",
    },
    role_max_tokens={"builder": 2500},
    max_tokens=700,
    long_max_tokens=None,
    reply_bounds={
        "reviewer": {"issues": {"maxItems": 1}},
        "analyzer": {"summary": {"maxLength": 500}},
        "security": _FINDINGS,
        "quality": _FINDINGS,
        "synthesis": {"summary": {"maxLength": 400}, "description": {"maxLength": 300}},
    },
    plans_by_choice=True,
    corrects_from_base=True,
    rewrites_carelessly=True,
    cites_findings=False,
    sees_images=False,
    attached_text_bytes=4_000,
    clipped_diff_chars=6_000,
    conventions_chars=800,
    files_chars=8_000,
    part_chars=6_000,
    findings_chars=1_600,
    analysis_chars=600,
    analysis_words=60,
    listed_files=10,
    listed_tests=5,
)
# Given tools, its planner calls none, and its tester's code breaks inside JSON. Its builder mends a small
# file more often by writing it out than by editing it, but a large one would take it many minutes.
_EMBEDDED_TOOLS = replace(
    _EMBEDDED,
    uses_tools=True,
    builder_tools=("read_file", "write_file", "edit_file", "run_tests"),
    rewritten_bytes=2_000,
    only_adds_tests=True,
    prompts={**_EMBEDDED.prompts, "tester": "tester_small", "reviewer": "reviewer_small"},
    role_max_tokens={"builder": 1200, "tester": 1200},
    reply_bounds={
        **_EMBEDDED.reply_bounds,
        "builder": {"summary": {"maxLength": 300}, "caveats": {"maxItems": 1}},
        "reviewer": {**_FINDINGS, "issues": {"maxItems": 1}},
    },
    clipped_diff_chars=None,
)
PROFILES: dict[ProfileName, Profile] = {
    "full": Profile(),
    "whole_files": _WHOLE_FILES,
    "embedded": _EMBEDDED,
    "embedded_tools": _EMBEDDED_TOOLS,
}


def profile_name(policy: ModelPolicy) -> ProfileName:
    if policy.tests_decide:
        return "embedded"
    if policy.backend == "local":
        return "embedded_tools"
    return "whole_files" if policy.whole_files else "full"
