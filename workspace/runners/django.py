"""Django's `test` command. At verbosity 2 it writes unittest's verbose log, and is read as that is."""

import posixpath
import re

from workspace.runners.runner import Runner, program_names

_PROGRAMS = ("manage.py", "django", "django-admin", "django-admin.py")
_CALL = re.compile(r"(?:\bmanage\.py|-m django|\bdjango-admin(?:\.py)?) +test(?![^\s;&|)])")


class Django(Runner):
    cannot_start_lines = (r"^ImportError: Couldn't import Django",)

    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        if not _CALL.search(command):
            return None
        # The last verbosity wins, so the command's own is raised too.
        command = re.sub(rf"({_CALL.pattern}[^;&|]*? (?:-v ?|--verbosity[= ]))[01]\b", r"\g<1>2", command)
        # Buffered output would come out in the middle of the lines that name tests.
        return "export PYTHONUNBUFFERED=1; " + _CALL.sub(r"\g<0> -v 2", command)

    def tidy(self, text: str) -> str:
        """Behind a script its output is buffered, and the first test is on the last migration's line."""
        return re.sub(r"(?m)^(  Applying \S+?\.\.\.)(?=\w)", r"\1\n", text)

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        start = _arguments_start(words)
        files = {target.partition("::")[0] for target in targets}
        if not start or not all(file.endswith(".py") for file in files):
            return None
        # A label in the command would bring its tests back, and labels start at the folder of manage.py.
        has_label = not all(word.startswith("-") for word in words[start:])
        if not has_label and words[start - 2] in ("manage.py", "./manage.py"):
            labels = [re.sub(r"(\.py)?::|/", ".", target.removesuffix(".py")) for target in targets]
            if all(part.isidentifier() for label in labels for part in label.split(".")):
                return words[:start] + labels + words[start:]
        if len(files) == 1:
            return [*words, f"--pattern={posixpath.basename(files.pop())}"]
        return None

    def stop_early(self, words: list[str]) -> list[str] | None:
        if not _arguments_start(words):
            return None
        return [*words, "--failfast"]


def _arguments_start(words: list[str]) -> int | None:
    for at, name in enumerate(program_names(words)):
        if name in _PROGRAMS and words[at + 1 : at + 2] == ["test"]:
            return at + 2
    return None
