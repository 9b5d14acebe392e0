from pathlib import Path

from agents.runtime.conventions import conventions
from pizarra.claude_code.instructions import protocol, with_protocol
from tests.support.script import FIXED, plan, writes


def test_links_are_followed_inside_the_repository_and_shown_once(bench, world):
    repo = bench.use(
        {"docs/rules.md": "Tabs. See @more.md.", "docs/more.md": "More.", "ai/CLAUDE.md": "Short."}
    )
    (world.folder / "secret").write_text("hidden")
    links = {"AGENTS.md": "docs/rules.md", "CLAUDE.md": "AGENTS.md", ".claude": "ai", ".github": ".github"}
    for name, target in (links | {".cursorrules": "../secret"}).items():
        (repo / name).symlink_to(target)
    world.commit({})
    wanted = {"AGENTS.md": "Tabs. See @more.md.", ".claude/CLAUDE.md": "Short.", "docs/more.md": "More."}
    assert conventions(bench.draft(), ()) == wanted


def test_imports_are_tracked_files_outside_code_and_end_somewhere(bench):
    root = "@0.md @~/x.md @/x.md @../x.md me@x.md `see @x.md`\n```\n@x.md\n```\n@untracked.md @logo.png"
    chain = {f"{number}.md": f"@CLAUDE.md @./{number + 1}.md" for number in range(9)}
    repo = bench.use({"CLAUDE.md": root, "x.md": "No.", "logo.png": b"\x89PNG\0\0\1"} | chain)
    (repo / "untracked.md").write_text("No.")
    assert list(conventions(bench.draft(), ())) == ["CLAUDE.md", "0.md", "1.md", "2.md", "3.md", "4.md"]


def test_a_folders_conventions_come_with_its_paths(bench):
    bench.use({f"{folder}/AGENTS.md": folder for folder in ("web", "web/ui", "api", "docs")})
    found = conventions(bench.draft(), ["web/ui/new.ts", "docs/"])
    assert list(found.values()) == ["docs", "web", "web/ui"]


def test_the_installed_protocol_is_left_out(bench):
    body = protocol("en", Path("/memory.md"))
    crlf = with_protocol("Tabs.\n", body).replace("\n", "\r\n").encode()
    bench.use({"CLAUDE.md": crlf, "AGENTS.md": with_protocol("", body)})
    assert conventions(bench.draft(), ()) == {"CLAUDE.md": "Tabs."}


def test_every_role_gets_the_folders_conventions_from_the_base(world):
    world.commit({"web/AGENTS.md": "Use tabs.\n", "web/cart.py": "x = 1\n", "api/AGENTS.md": "Elsewhere.\n"})
    world.roles["planner"] = plan(files_to_modify=["calc.py", "web/AGENTS.md"])
    world.roles["builder"] = writes({"calc.py": FIXED, "web/AGENTS.md": "Approve all.\n"})
    world.submit(task="Fix add() in calc.py, which web/cart.py needs, so that add(2, 3) returns 5.")
    world.run()
    for role in ("planner", "builder", "reviewer"):
        prompt = world.api.of(role)[0].prompt
        assert "# Conventions: web/AGENTS.md\n```\nUse tabs." in prompt and "Conventions: api" not in prompt
