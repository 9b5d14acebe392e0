"""The options that a CMake project's tests are built with."""

import re

from tests.workspace.runners.test_declared import CMAKE, C, Files
from workspace.runners.detect import candidates
from workspace.runners.project import Project

OPTIONS = "".join(f'option({name} "" OFF)\n' for name in ("ZIP", "XML", "GUI", "DOCS", "USE_ASAN"))
WORKFLOW = """
jobs:
  build:
    steps:
      - run: cmake -B out -DDOCS=ON && cmake --build out
  linux:
    steps:
      - run: |
          MORE="-DXML:BOOL=on -DGUI=OFF"
          cmake .. -DZIP=1 -DUSE_ASAN=ON -DCMAKE_VERBOSE_MAKEFILE=ON $MORE
          make test
"""


def test_the_parts_that_ci_tests_are_built_and_the_plain_build_is_the_fallback():
    files = C | {"CMakeLists.txt": CMAKE + OPTIONS, ".github/workflows/ci.yml": WORKFLOW}
    options = [re.findall(r"-D(\w+)=ON", one.test) for one in candidates(Project(Files(files)))]
    assert options == [["SHOP_BUILD_TESTS", "ZIP", "XML"], ["SHOP_BUILD_TESTS"]]
