import pytest

from workspace.runners.project import Project


@pytest.mark.parametrize(
    ("root", "locks"),
    [
        ({"uv.lock": "", "pyproject.toml": "[tool.uv]\nworkspace = { members = ['api'] }"}, {"uv.lock": ""}),
        ({"uv.lock": "", "pyproject.toml": "# [tool.uv.workspace]"}, {}),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [api]"}, {"pnpm-lock.yaml": ""}),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "# no packages\nsaveExact: true"}, {}),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [api"}, {}),
        ({"yarn.lock": "", "package.json": '{"workspaces": ["api"]}'}, {"yarn.lock": ""}),
    ],
)
def test_a_lock_file_above_governs_only_if_its_manifest_declares_a_workspace(bench, root, locks):
    bench.use({"api/pyproject.toml": "", "api/package.json": "{}"} | root)
    assert Project(bench.draft(), "api").locks == locks
