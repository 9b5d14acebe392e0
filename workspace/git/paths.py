"""What a path may be, and which paths are the check rather than the work."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from schemas.errors import Invalid

# Generous on purpose: a file that is wrongly taken for a test costs a question.
_TEST_FOLDERS = (
    *("test", "tests", "*[._-]test", "*[._-]tests", "test[_-]*", "tests[_-]*", "__test__", "__tests__"),
    *("testdata", "testcases", "testsuite", "testutil", "testutils", "testthat", "unittests"),
    *("e2e", "*[._-]e2e", "cypress", "*.specs", "step_definitions", "fixtures", "__fixtures__", "__mocks__"),
    *("snapshots", "*[._-]snapshots", "__*snapshots__", "golden", "goldens", "golden[_-]*", "cassettes"),
)
_SPEC_FOLDERS = ("spec", "specs")
_TEST_NAMES = (
    *("test[._-]*", "tests[._-]*", "*[._-]test.*", "*[._-]tests.*", "*_unittest.*", "*.test-d.*"),
    *("*[._]spec.*", "*-spec.[jt]s", "*.cy.*", "*.e2e.*", "*.tftest.*", "*_suite.erl"),
    *("*.test", "*.t", "*.bats", "*.feature", "*.robot", "*.phpt"),
    *("*.snap", "*.snapshot", "*.ambr", "*.golden", "*.golden.*", "*.expected", "*.expected.*"),
    *("*.approved.*", "*.verified.*"),
)
# CartTest.java, TestCart.php and androidTest/, where only the capital tells them from `latest`.
_CAMEL_CASE_TEST = re.compile(r"[a-zA-Z\d](Tests?|TestCase)[./]|[a-z](Spec|IT)\.|(^|/)Test[A-Z]")
_DOCUMENTS = ("*.md", "*.mdx", "*.rst", "*.adoc", "*.pdf")
_NOTES = ("readme", "readme.txt", "readme*.md", "readme*.rst", "agents.md", "claude.md", "contributing.md")
_RUNNER_NAMES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *(".coveragerc", "sitecustomize.py", "usercustomize.py", "*.pth", ".gitattributes"),
    *("jest.config.*", "jest.setup.*", "vitest.*", "playwright.config.*", "karma.conf.*", ".mocharc*"),
    *("ava.config.*", ".c8rc*", ".nycrc*", ".taprc", ".borp.y*ml", ".pnpmfile.*"),
    *("phpunit.xml*", ".rspec", "nextest.toml", ".npmrc"),
    *(".gitlab-ci.yml", ".travis.yml", "jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml"),
)
# The last four would be imported in place of the runner.
_RUNNER_PREFIXES = (
    *(".github/workflows/", ".github/actions/", ".ci/", ".circleci/", ".buildkite/", ".cargo/config"),
    *("pytest.py", "pytest/", "unittest.py", "unittest/"),
)
_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "pipfile", "package.json"),
    *("pnpm-workspace.yaml", "cargo.toml", "go.mod", "gemfile", ".pre-commit-config.yaml"),
    *("makefile", "gnumakefile"),
)
LOCK_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "pipfile.lock", "package-lock.json", "pnpm-lock.yaml"),
    *("yarn.lock", "bun.lock", "bun.lockb", "cargo.lock", "go.sum", "gemfile.lock"),
)
# `[user-id]` and `[[...slug]]` are no sets of characters that anyone would write.
_ROUTE_PARAMETER = re.compile(r"\[\.\.\.|\[\[\w|\[\w{2,}(-\w{2,})+\]")


def clean(path: str) -> str:
    """`path` as git spells it, or Invalid if it could lead out of the tracked files."""
    parts = PurePosixPath(path).parts
    if path.startswith(("/", "~/")) or ".." in parts:
        raise Invalid(f"{path!r} leads outside the repository; give a path from its root")
    if not parts or re.search(r"[\x00-\x1f\x7f\\]", path) or any(len(p.encode()) > 255 for p in parts):
        raise Invalid(f"{path[:200]!r} is not a usable path")
    if any(part.lower().rstrip(". ") in (".git", "git~1") for part in parts):
        raise Invalid(f"{path!r} is inside .git")
    return "/".join(parts)


def matching(globs: Iterable[str], paths: Iterable[str]) -> list[str]:
    """Globs follow `.gitignore`: `*.py` matches at any depth, and a folder matches all below it.

    Brackets also stand for themselves, as they do in `app/[id]/page.py`."""
    try:
        spec = GitIgnoreSpec.from_lines(way for glob in globs for way in _readings(glob.removeprefix("./")))
    except (ValueError, re.error) as error:
        raise Invalid(f"not a usable glob: {error}") from None
    return [path for path in paths if spec.match_file(path)]


def _readings(glob: str) -> list[str]:
    literal = re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", glob)
    if literal == glob or _ROUTE_PARAMETER.search(glob):
        return [literal]
    return [glob, literal]


def is_test(path: str, protect: Collection[str] = ()) -> bool:
    """A test, or a helper or data that tests use, by its name or by the globs of the setting `protect`.

    A document counts only where it may be their data."""
    if protect and matching(protect, [path]):
        return True
    if path.startswith(".github/workflows/"):
        return False  # `tests.yml` is CI configuration, which `is_runner` covers.
    folders = path.lower().split("/")[:-1]
    if _named(path, _NOTES) and folders and folders[-1] not in ("testdata", "fixtures"):
        folders.pop()  # It explains its folder.
    if any(_named(folder, _TEST_FOLDERS) for folder in folders):
        return True
    if is_document(path):
        return False
    if any(folder in _SPEC_FOLDERS for folder in folders):
        return True
    return _named(path, _TEST_NAMES) or bool(_CAMEL_CASE_TEST.search(path))


def is_document(path: str) -> bool:
    return _named(path, _DOCUMENTS)


def is_runner(path: str, folder: str = "") -> bool:
    """Runner or CI configuration, of the repository or of the project in `folder`."""
    spellings = (path.lower(), path.removeprefix(f"{folder}/").lower())
    return _named(path, _RUNNER_NAMES) or any(spelling.startswith(_RUNNER_PREFIXES) for spelling in spellings)


def upwards(folder: str) -> list[str]:
    """`folder` and those above it. The last is the repository's root, which is empty."""
    parts = PurePosixPath(folder).parts
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]


def is_inside(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def is_manifest(path: str) -> bool:
    return _named(path, _MANIFESTS)


def is_lock(path: str) -> bool:
    return _named(path, LOCK_FILES)


def _named(path: str, patterns: tuple[str, ...]) -> bool:
    return bool(_any_of(patterns).match(path.rpartition("/")[2].lower()))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))
