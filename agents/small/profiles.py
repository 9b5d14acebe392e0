"""The three ways to work with a small model. The figures and the prompts were tuned on the real one."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agents.model.sizes import Sizes
from schemas.config import Backend, ProfileName
from schemas.work import ModelAccess, ModelItem

if TYPE_CHECKING:
    from agents.runtime.step import Step


@dataclass(frozen=True)
class Profile:
    """The mappings are by role, and name only the roles that differ."""

    prompts: Mapping[str, str]
    sizes: Sizes = field(default_factory=Sizes)
    is_embedded: bool = False
    max_tokens: Mapping[str, int] = field(default_factory=dict)
    # Bounds on a reply's fields of these names, which the server enforces as a grammar.
    reply_bounds: Mapping[str, Mapping[str, Mapping[str, int]]] = field(default_factory=dict)
    # Whether a plan by choice gets a test file, to which the tester may only add.
    has_tester: bool = False
    # No other role has any.
    builder_tools: tuple[str, ...] = ()


_WHOLE_FILES = Profile(prompts={"tester": "whole_files", "builder": "whole_files"})

# The embedded model has 8K of context, and writes about 13 tokens a second.
_EMBEDDED_SIZES = Sizes(
    sees_images=False,
    attached_text_bytes=4_000,
    conventions_chars=800,
    files_chars=8_000,
    part_chars=6_000,
    findings_chars=1_600,
    analysis_chars=600,
    analysis_words=60,
    listed_files=10,
    listed_tests=5,
)
_EMBEDDED_MAX_TOKENS = 700
# Unbounded, it repeats itself until it is cut off.
_FINDINGS = {"issues": {"maxItems": 2}, "description": {"maxLength": 300}}
_EMBEDDED = Profile(
    prompts={"planner": "planner_small", "tester": "whole_files_small", "builder": "whole_files_small"},
    sizes=dataclasses.replace(_EMBEDDED_SIZES, diff_chars=6_000),
    is_embedded=True,
    max_tokens={"builder": 2500},
    reply_bounds={
        "reviewer": {"issues": {"maxItems": 1}},
        "analyzer": {"summary": {"maxLength": 500}},
        "security": _FINDINGS,
        "quality": _FINDINGS,
        "synthesis": {"summary": {"maxLength": 400}, "description": {"maxLength": 300}},
    },
)

# Given tools, its planner calls none, and its tester's code breaks inside JSON.
_EMBEDDED_TOOLS = Profile(
    prompts={**_EMBEDDED.prompts, "tester": "tester_small", "reviewer": "reviewer_small"},
    sizes=_EMBEDDED_SIZES,
    is_embedded=True,
    max_tokens={"builder": 1200, "tester": 1200},
    reply_bounds={
        **_EMBEDDED.reply_bounds,
        "builder": {"summary": {"maxLength": 300}, "caveats": {"maxItems": 1}},
        "reviewer": {**_FINDINGS, "issues": {"maxItems": 1}},
    },
    has_tester=True,
    builder_tools=("read_file", "write_file", "edit_file", "run_tests"),
)

PROFILES: dict[ProfileName, Profile] = {
    "whole_files": _WHOLE_FILES,
    "embedded": _EMBEDDED,
    "embedded_tools": _EMBEDDED_TOOLS,
}


def profile_of(step: "Step[ModelItem]") -> Profile:
    return PROFILES[step.item.model.profile]


def sizes_for(backend: Backend) -> Sizes:
    """For the inbox, which checks attachments and cuts a diff into parts before any model sees them."""
    if backend == "local":
        return _EMBEDDED_SIZES
    return Sizes()


def embedded_window(has_tools: bool, stated: int | None) -> int:
    """The context that the embedded model is served with, in tokens."""
    if has_tools:
        return stated or 16_384
    return 8_192


def fitted(model: ModelAccess, role: str) -> ModelAccess:
    """With the embedded model's own limits, if it is that one."""
    profile = PROFILES.get(model.profile)
    if profile is None or not profile.is_embedded:
        return model
    return replace(
        model,
        max_tokens=profile.max_tokens.get(role, _EMBEDDED_MAX_TOKENS),
        long_max_tokens=None,
        context_tokens=embedded_window(bool(profile.builder_tools), model.context_tokens),
    )
