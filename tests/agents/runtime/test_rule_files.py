import pytest

from agents.runtime.conventions import catalogue, conventions, cut_for, cut_notice
from agents.runtime.rule_files import read_rule


@pytest.mark.parametrize(
    ("path", "front", "inside", "outside"),
    [
        (".cursor/rules/a.mdc", "description:\nglobs: *.ts,*.tsx\nalwaysApply: false", "web/a.tsx", "a.py"),
        (".cursor/rules/a.mdc", 'globs: ["**/*.ts", "app/*"]', "app/b.py", "b.py"),
        (".claude/rules/b/a.md", 'paths:\n  - "src/**/*.{ts,py}"  # ours\n  - lib/**', "src/a/b.py", "a.py"),
        (".claude/rules/a.md", "paths:\n- src/api/**", "src/", "docs/"),
        ("web/.cursor/rules/a.mdc", "alwaysApply: true", "web/a.py", "api/a.py"),
        ("web/.claude/rules/a.md", "paths: src/*.ts", "web/src/a.ts", "src/a.ts"),
    ],
)
def test_a_rule_applies_to_its_paths(path, front, inside, outside):
    rule = read_rule(path, f"---\n{front}\n---\nTabs.")
    assert (rule.body, rule.applies_to([inside]), rule.applies_to([outside])) == ("Tabs.", True, False)


def test_what_is_not_shown_is_listed_and_what_is_cut_is_named(bench):
    bench.use(
        {
            ".claude/rules/all.md": "Always.",
            ".cursor/rules/ts.mdc": "---\nglobs: *.ts\n---\n" + "No any. " * 9,
            ".cursor/rules/manual.mdc": "---\nalwaysApply: false\n---\nOnly when asked for.",
            ".claude/skills/db/SKILL.md": "---\ndescription: >\n  Use for:\n  migrations\n---\nRun.",
        }
    )
    base, skill = bench.draft(), ".claude/skills/db/SKILL.md: Use for: migrations"
    shown = conventions(base, ["a.py"])
    assert shown == {".claude/rules/all.md": "Always."}
    assert catalogue(base, shown, before_the_plan=False) == skill
    assert catalogue(base, shown, before_the_plan=True) == f"{skill}\n.cursor/rules/ts.mdc (for *.ts)"
    assert (cut_for(base, ["a.py"], 20), cut_for(base, ["a.ts"], 20)) == ((), (".cursor/rules/ts.mdc",))
    assert "ts.mdc" in cut_notice(base, 20) and not cut_notice(base, 200)
