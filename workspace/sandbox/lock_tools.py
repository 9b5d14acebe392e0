"""The lock files that Pizarra can install from, and their tools."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LockTool:
    """`install` brings the lock file up to date with the manifest, and installs from it."""

    program: str
    lock: str
    manifest: str
    install: str


# Where a folder has two, the first counts. CI=1 is set, under which pnpm and yarn refuse to update theirs.
TOOLS = (
    LockTool("uv", "uv.lock", "pyproject.toml", "uv sync"),
    # Before version 2, Poetry upgrades everything without this option. Since then, it does not know it.
    LockTool(
        "poetry",
        "poetry.lock",
        "pyproject.toml",
        "{ poetry lock --no-update 2>/dev/null || poetry lock; } && poetry install",
    ),
    LockTool("pnpm", "pnpm-lock.yaml", "package.json", "pnpm install --no-frozen-lockfile"),
    LockTool("yarn", "yarn.lock", "package.json", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
    LockTool("bun", "bun.lock", "package.json", "bun install"),
    LockTool("npm", "package-lock.json", "package.json", "npm install"),
)
