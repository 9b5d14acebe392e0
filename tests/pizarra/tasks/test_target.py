from pizarra.tasks.target import find_target
from workspace.git.branches import Branch


def test_work_from_a_fork_may_land_on_the_remote_where_pull_requests_open():
    tips = {"refs/heads/main": "a", "refs/remotes/origin/main": "b", "refs/remotes/upstream/main": "c"}
    branches = {ref: Branch(ref, tip, "", "", False, False) for ref, tip in tips.items()}
    assert find_target(branches, "main", None).heads == ("a", "b")
    assert find_target(branches, "main", None, "upstream").heads == ("a", "b", "c")
