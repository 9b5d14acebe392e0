from pizarra.setup.missing_packages import missing_packages
from workspace.runners.project import Project


def test_only_other_peoples_packages_count_as_missing(bench):
    bench.use({"src/shop/__init__.py": ""})
    output = """
        E   ModuleNotFoundError: No module named 'google.cloud'
        E   ModuleNotFoundError: No module named 'shop.generated'
        SKIPPED [1] test_a.py:1: could not import 'numpy': No module named 'numpy'
        E       fixture 'mocker' not found
        Error: Cannot find module '@a/b/c'
        Error: Cannot find module '../dist/a.js'
    """
    assert missing_packages(output, Project(bench.draft())) == ["@a/b", "google", "pytest-mock"]
