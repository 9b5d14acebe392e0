"""The `test` target of a Makefile, whichever runner it starts."""

from workspace.runners.runner import Runner, find

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Make(Runner):
    cannot_start_lines = (r"No rule to make target", r"^make.*Error 127")

    def settings(self, manifest: str, text: str, command: str) -> object:
        if manifest in MAKEFILES and find(r"\bmake\b", command):
            return text
        return None
