"""Nothing that was built from older sources stands in for the change."""

import pytest

from tests.support.bench import needs_sandbox
from tests.support.needs import needs

pytestmark = needs_sandbox
MAKEFILE = "{0}: word.txt\n\t@mkdir -p $(@D); cp word.txt $@; echo built\ntest: {0}\n\t@cat {0}\n"


@needs("make")
@pytest.mark.parametrize("product", ["app", "obj/app"])
def test_make_builds_again_what_setup_built_from_other_sources(bench, world, product):
    bench.use({"Makefile": MAKEFILE.format(product), "word.txt": "old\n"})
    world.configure({"setup": "make"})
    assert bench.run("make -s test").output == "old\n"
    assert bench.run("make -s test", {"word.txt": "new\n"}).output == "built\nnew\n"
    world.commit({"word.txt": "next\n"})
    assert bench.run("make -s test").output == "built\nnext\n"


@needs("make")
@pytest.mark.parametrize("command, setups", [("cat app", 2), ("make -s app && cat app", 1)])
def test_setup_makes_again_only_what_the_tests_would_not(bench, world, command, setups):
    bench.use({"Makefile": "app: word.c\n\t@cp word.c app\n", "word.c": "old\n"})
    world.configure({"setup": "make", "test": command})
    assert bench.run(command, {"word.c": "new\n"}).output == "new\n"
    assert len(list((bench.store.folder / "environments").glob("*/made"))) == setups


@pytest.mark.parametrize("source, kept", [('import "C"', False), ('import "os"', True)])
def test_gos_cache_is_not_used_when_a_file_that_cgo_may_include_has_changed(bench, source, kept):
    bench.use({"go.mod": "module shop\n", "a/a.go": f"package a\n{source}\n", "include/rate.h": "1"})
    bench.suite().run_once(bench.base, 'mkdir "$GOCACHE/aa"')
    command = 'test -e "$GOCACHE/aa"'
    assert bench.run(command, {"a/b.go": "package a\n"}).code == 0
    assert (bench.run(command, {"include/rate.h": "2"}).code == 0) == kept
