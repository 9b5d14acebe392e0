from workspace.runners.results import results_of
from workspace.runners.table import read_log

MOCHA = """
  cart
    ✔ adds
  { printed: 'by a test' }
    with tax
      ✔ rounds (52ms)
      1) refunds
      - converts

  2 passing (70ms)
  1 pending
  1 failing

  1) cart
       with tax
         refunds:
"""


def test_mocha_is_read_by_name_only_if_the_names_add_up(tmp_path):
    named = [("adds", "passed"), ("rounds", "passed"), ("converts", "skipped"), ("refunds", "failed")]
    assert [(case.name, case.state) for case in read_log(MOCHA, tmp_path).cases] == named
    unsure = results_of([], read_log("    1) printed by a test" + MOCHA, tmp_path), str)
    assert (unsure.passed, unsure.failed, unsure.ran, unsure.unnamed_failure) == ((), (), 3, True)
