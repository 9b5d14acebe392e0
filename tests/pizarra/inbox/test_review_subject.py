import pytest

from agents.review.diff import read_diff
from pizarra.inbox.review_request import named_range
from pizarra.inbox.review_subject import from_range
from schemas.errors import Invalid
from tests.agents.review import scene


def test_ranges_mean_what_they_mean_to_git_diff(world):
    scene.set_up(world)
    world.git("config", "diff.external", "false")
    root = world.git("rev-list", "--max-parents=0", "HEAD")
    for revisions, files in {
        "main...feature": ["users.py"],
        "main..feature": ["later.py", "users.py"],
        "feature...": ["later.py"],
        "feature": ["users.py"],
        "HEAD": ["later.py"],
        root: ["calc.py", "test_calc.py"],
    }.items():
        assert [file.path for file in read_diff(from_range(world.repo, revisions, None).diff)] == files
    with pytest.raises(Invalid, match="no commit or branch"):
        from_range(world.repo, "--output=x..main", None)


def test_a_change_cannot_hide_its_code_by_calling_it_binary(world):
    world.commit({".gitattributes": "*.py binary\n", "users.py": scene.QUERY})
    world.git("worktree", "add", "-q", "../linked")
    for checkout in (world.repo, world.folder / "linked"):
        assert b"+    return rows[0]" in from_range(checkout, "HEAD", None).diff


def test_a_shallow_clone_gets_an_error_and_not_the_whole_tree_as_a_change(world):
    scene.set_up(world)
    clone = world.folder / "clone"
    world.git("clone", "-q", "--depth=1", "--no-single-branch", world.repo.as_uri(), str(clone))
    for revisions in ("HEAD", "main...origin/feature"):
        with pytest.raises(Invalid, match="unshallow"):
            from_range(clone, revisions, None)


def test_only_a_request_that_is_wholly_for_a_review_goes_to_the_panel(world):
    for name in ("login", "fix/total", "develop"):
        world.git("branch", name)
    expected = {
        "Review main...login.": "main...login",
        "Please review `HEAD~1..HEAD`": "HEAD~1..HEAD",
        "Revisa main...login": "main...login",
        "Review main..lgoin": "main..lgoin",
        "Revisa la rama login, por favor\n": "login",
        "REVIEW branch login": "login",
        "Review the login branch": "login",
        "review fix/total": "fix/total",
        "Review login against develop": "develop...login",
        "Revisa la rama login contra la rama main": "main...login",
        "Review the login page": None,
        "Review the login": None,
        "Review the main branch": None,
        "Review login against the spec": None,
        "Review count is wrong since main..login: it counts drafts": None,
        "Review main..login and fix what you find": None,
        "Review the login branch\n\nThen add a test for it.": None,
        "Revisa la rama login y arregla el total": None,
        "Review calc.py on the main branch": None,
        "Review how ratings 1..5 are stored": None,
        "Fix the total on the login branch": None,
    }
    assert {text: named_range(text, world.repo) for text in expected} == expected
