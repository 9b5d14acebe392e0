import re

import pytest

from pizarra.ui.cli.commands import COMMANDS, dispatch


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_of_its_own_command(command, capsys):
    with pytest.raises(SystemExit) as stopped:
        dispatch([command, "--help"])
    assert stopped.value.code == 0
    assert re.search(rf"^Examples?:[\s\S]*pizarra {command}\b", capsys.readouterr().out, re.MULTILINE)


def test_the_list_of_commands_has_an_example(capsys):
    assert dispatch(["--help"]) == 0
    assert "Example: pizarra " in capsys.readouterr().out
