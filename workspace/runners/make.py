"""The `test` target of a Makefile, whichever runner it starts."""

import re

from workspace.runners.runner import Runner, find

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Make(Runner):
    cannot_start_lines = (r"No rule to make target", r"^make.*Error 127")

    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        """Otherwise one target's old failure keeps the others from being built and tested."""
        if re.match(r"g?make(?: |$)", command):
            return command.replace("make", "make -k", 1)
        return None

    def settings(self, manifest: str, text: str, command: str) -> object:
        if manifest in MAKEFILES and find(r"\bmake\b", command):
            return text
        return None
