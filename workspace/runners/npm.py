"""The `test` script of `package.json`, under npm, pnpm or yarn, whichever runner it starts."""

import json

from workspace.runners.javascript import steps
from workspace.runners.project import package_scripts
from workspace.runners.runner import Runner

_SETTINGS = ("jest", "mocha", "ava", "vitest", "c8", "nyc", "tap")


class Npm(Runner):
    cannot_start_lines = (
        r"Missing script:",
        r"node_modules missing",
        r'^error Command ".*" not found',
        r"^Usage Error: .*(install|script named)",
        r"^Internal Error: .*your lockfile",
    )

    def settings(self, manifest: str, text: str, command: str) -> object:
        if manifest != "package.json" or not text:
            return None
        settings = {key: value for key, value in json.loads(text).items() if key in _SETTINGS}
        spelt_out = steps(command, package_scripts(text))
        if not settings and spelt_out == steps(command, {}):
            return None
        return settings, spelt_out
