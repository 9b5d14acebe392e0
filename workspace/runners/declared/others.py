"""The ways to test a project in a language other than Python."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from workspace.runners.declared import ci, makefile
from workspace.runners.declared.candidate import Candidate
from workspace.runners.project import Project

_TEST_SCRIPTS = ("test", "test:unit", "tests", "unit", "test:run", "test:ci", "test-unit", "spec")
_CMAKE_COMMENT = re.compile(r"#\[(=*)\[.*?\]\1\]|#[^\n]*", re.DOTALL)
_CMAKE_TESTS = re.compile(r"(?i)\b(enable_testing\s*\(|add_test\s*\(|include\s*\(\s*CTest\b)")
_CMAKE_OPTION = re.compile(r'(?i)\b(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+"(?:[^"\\]|\\.)*"\s*([^\s)]*)')
_CMAKE_ON = re.compile(r"-D ?(\w+)(?::BOOL)?=(?i:ON|TRUE|YES|1)\b")
_RUNS_CTEST = re.compile(r"ctest\b|(make|ninja|cmake --build)\b.* (test|check)\b")
_SPECIAL_BUILD = re.compile(r"(?i)fuzz|cuda|valgrind|bench|perf|sanit|(a|ub|t|m)san|coverage|werror")
_BUILDS_TESTS = re.compile(r"(?i)(\w+_)?(BUILD|ENABLE|WITH)_?(\w+_)?TEST(S|ING)?|[A-Z0-9]+_TEST(S|ING)?")


def cargo(project: Project) -> Iterator[Candidate]:
    if "Cargo.toml" not in project.files:
        return
    plain = "cargo test --no-fail-fast"
    for job in ci.jobs(project):
        given = set()
        for step in job.steps:
            if step.words[:2] in (["cargo", "test"], ["cargo", "nextest"]) and step.folder == ".":
                given.update(step.words)
        if wider := sorted(given & {"--workspace", "--all", "--all-features"}):
            yield Candidate("cargo", job.file, " ".join([plain, *wider]))
            break
    yield Candidate("cargo", "Cargo.toml", plain)


def go(project: Project) -> Iterator[Candidate]:
    if "go.mod" in project.files:
        yield Candidate("go", "go.mod", "go test -v ./...")


def node(project: Project) -> Iterator[Candidate]:
    manager = project.package_manager
    for name in _TEST_SCRIPTS:
        script = project.scripts.get(name, "")
        if script and "no test specified" not in script:
            call = f"run {name}"
            if name == "test" and manager != "bun":  # `bun test` is a runner of its own.
                call = name
            yield Candidate("node", "package.json", f"{manager} {call}")
    if "pnpm-workspace.yaml" in project.files:
        members = "pnpm -r test"
    elif manager == "npm" and project.setting("package.json", "workspaces"):
        members = "npm test --workspaces --if-present"
    else:
        return
    for path in project.files:
        if path.endswith("/package.json") and project.setting(path, "scripts", "test"):
            yield Candidate("node", path, members)
            return


def java(project: Project) -> Iterator[Candidate]:
    if "pom.xml" in project.files:
        yield Candidate("java", "pom.xml", "mvn -B test")
        if "mvnw" in project.files:
            yield Candidate("java", "mvnw", "./mvnw -B test")
    for name in ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        if name in project.files:
            if "gradlew" in project.files:
                yield Candidate("java", "gradlew", "./gradlew test --continue")
            yield Candidate("java", name, "gradle test --continue")


def native(project: Project) -> Iterator[Candidate]:
    """ctest comes first, as it names its tests."""
    yield from _cmake(project)
    if target := makefile.read(project).target:
        yield Candidate("native", "Makefile", f"make {target}")
    if re.search(r"\btest\s*\(|subdir\s*\(\s*'test", project.text("meson.build")):
        yield Candidate("native", "meson.build", "meson setup build && meson test -C build")


def _cmake(project: Project) -> Iterator[Candidate]:
    """The build is in the test command, so that it is the change that gets built."""
    if "CMakeLists.txt" not in project.files:
        return
    files = [path for path in project.files if posixpath.basename(path) == "CMakeLists.txt"]
    texts = {path: _CMAKE_COMMENT.sub("", project.text(path)) for path in files}
    if not any(map(_CMAKE_TESTS.search, texts.values())):
        return
    build = "build"
    if any(path.partition("/")[0] == build for path in project.files):
        build = "build-tests"
    off = []
    for name, default in _CMAKE_OPTION.findall(texts["CMakeLists.txt"]):
        if default.upper() != "ON" and not _SPECIAL_BUILD.search(name):
            off.append(name)
    for_tests = list(filter(_BUILDS_TESTS.fullmatch, off))
    # An optional part has its tests only when it is built. It may need a library that only CI installs.
    for job in ci.jobs(project):
        turned_on = _turned_on(job)
        if parts := [name for name in off if name in turned_on and name not in for_tests]:
            yield Candidate("native", job.file, _ctest(build, for_tests + parts))
            break
    yield Candidate("native", "CMakeLists.txt", _ctest(build, for_tests))


def _turned_on(job: ci.Job) -> set[str]:
    """The options that a job which runs tests gives CMake, directly or in a variable."""
    if not any(_RUNS_CTEST.match(" ".join(step.words)) for step in job.steps):
        return set()
    names = set()
    for step in job.steps:
        if step.words[0] == "cmake":
            names.update(_CMAKE_ON.findall(" ".join([*step.words, *step.env.values()])))
    return names


def _ctest(build: str, options: list[str]) -> str:
    configure = shlex.join(["cmake", "-S", ".", "-B", build, *(f"-D{name}=ON" for name in options)])
    ctest = f"ctest --test-dir {build} --output-on-failure --no-tests=error"
    return f"{configure} && cmake --build {build} --parallel 4 && {ctest}"
