"""Sphinx's doctests are run if tox declares them, and given up if they fail on the base."""

from dataclasses import dataclass, field

import pytest

from pizarra.setup.fallbacks import first_that_runs
from pizarra.setup.trial import Trial, Trials
from schemas import outcomes
from tests.workspace.runners.test_declared import DOCTESTS, PYTEST, Files, tox
from workspace.runners.detect import candidates
from workspace.runners.project import Project
from workspace.runners.suite import SuiteRun

WITHOUT = f"{PYTEST} && python3 -m doctest a.md"
WITH = f"{WITHOUT} && python3 -m sphinx -b doctest docs .tox/doctest"


@dataclass(frozen=True)
class Scripted(Trials):
    sphinx_ending: str = field(kw_only=True)

    def run(self, command, setup, lend):
        ending = self.sphinx_ending if "sphinx" in command else "passed"
        results = outcomes.TestResults(1, ("test_a",))
        return Trial(command, setup, lend, SuiteRun(ending, int(ending == "failed"), "", 0, True, results))


@pytest.mark.parametrize(("ending", "chosen"), [("passed", WITH), ("failed", WITHOUT)])
def test_sphinxs_doctests_are_kept_only_if_they_pass(ending, chosen):
    project, said = Project(Files(tox(DOCTESTS) | {"docs/conf.py": ""})), []
    trials = Scripted(None, project, said.append, sphinx_ending=ending)
    first = trials.run(candidates(project)[0].test, "", ())
    assert first_that_runs(trials, first, "", lend=False).test == chosen
    assert ("Left out" in "".join(said)) == (ending == "failed")
