import socket
from hashlib import sha256

import pytest

from pizarra.setup.failures import settle_failures
from pizarra.setup.linter_choice import choose_linters
from pizarra.setup.trial import Trials
from tests.support.bench import needs_bubblewrap
from tests.support.world import write_files
from workspace.git.repository import is_dirty
from workspace.runners.project import Project
from workspace.sandbox.commands import run_on

COMMAND = "python3 -S -m unittest -v"
DIGEST = sha256(b"content").hexdigest()
LFS = {
    ".gitattributes": "*.bin filter=lfs\n",
    "a.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{DIGEST}\nsize 7\n",
}


def suite(body):
    cases = f"    def test_good(self):\n        pass\n\n    def test_it(self):\n        {body}\n"
    return {"test_a.py": f"import os, socket, unittest\n\nclass Case(unittest.TestCase):\n{cases}"}


def tried(bench, command=COMMAND):
    trials = Trials(bench.suite().sandbox, Project(bench.draft(), ""), lambda said: None)
    return trials, trials.run(command, None, ())


def settled(bench):
    return settle_failures(*tried(bench), (), True, lambda question: True)


@needs_bubblewrap
def test_a_hidden_server_is_named_though_the_test_hides_the_error_and_is_never_reached(bench):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        bench.use(suite(f"s = socket.socket(); assert not s.connect_ex(('127.0.0.1', {port})) and s.recv(1)"))
        known, obstacle = settled(bench)
        assert not known and f'network = ["localhost:{port}"]' in obstacle
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@needs_bubblewrap
def test_a_variable_and_a_file_that_runs_lack_are_named(bench, world):
    bench.use(suite("os.environ['SHOP_URL']"))
    known, obstacle = settled(bench)
    assert not known and 'env = ["SHOP_URL"]' in obstacle
    write_files(world.folder, {"data/rates.csv": ""})
    world.commit(suite(f"open('{world.folder}/data/rates.csv')"))
    assert f'readable = ["{world.folder}/data"]' in settled(bench)[1]


@needs_bubblewrap
def test_a_real_failure_is_recorded_whatever_it_says(bench):
    bench.use(suite("self.fail('connection refused by MAX_RETRIES')") | LFS)
    assert settled(bench) == (("test_a.Case.test_it",), "")


def test_a_flaky_test_is_not_recorded(bench, world):
    world.configure(sandbox="off")
    mark = world.folder / "ran"
    bench.use(suite(f"ran = os.path.exists('{mark}'); open('{mark}', 'w').close(); assert ran"))
    assert settled(bench) == ((), "")


def test_lfs_content_is_lent_if_its_hash_is_right_and_is_never_committed(bench):
    repo = bench.use(suite("self.assertEqual(open('a.bin').read(), 'content')") | LFS)
    write_files(repo, {"a.bin": "CONTENT"})
    known, obstacle = settled(bench)
    assert not known and "a.bin" in obstacle and "git lfs pull" in obstacle
    write_files(repo, {f".git/lfs/objects/{DIGEST[:2]}/{DIGEST[2:4]}/{DIGEST}": "content"})
    assert bench.suite().run_once(bench.base, COMMAND).ending == "passed"
    draft, sandbox = bench.draft("a.bin"), bench.suite().sandbox
    assert run_on(sandbox, draft, "cat a.bin; touch a.bin").finished.output == "content"
    assert draft.tree() == bench.base
    assert run_on(sandbox, draft, "rm a.bin").kept == ["a.bin"]


def test_no_fix_is_proposed_that_changes_the_base(bench):
    bench.use({"a.py": "import os\n", "ruff.toml": ""})
    assert choose_linters(*tried(bench, "true"), None, None, set()) == {"checks": ["ruff check ."]}


def test_a_package_that_a_discarded_setup_installed_is_not_asked_for(bench):
    bench.use(suite("import shop_orm"))
    trials, best = tried(bench)
    trials.run(COMMAND, "echo 'raise RuntimeError' > shop_orm.py", ())
    known, obstacle = settle_failures(trials, best, (), True, lambda question: True)
    assert not known and "shop_orm.py` installs that" in obstacle and "dependencies" not in obstacle


def test_lfs_content_is_no_uncommitted_work_until_it_is_edited(bench):
    repo = bench.use(LFS)
    write_files(repo, {"a.bin": "content"})
    assert not is_dirty(repo)
    write_files(repo, {"a.bin": "changed"})
    assert is_dirty(repo)


def test_a_build_that_cannot_download_needs_a_setup_and_no_server(bench):
    bench.use({"build.sh": "echo 'Could not transfer artifact a:b: Connection refused'; exit 1"})
    _, obstacle = settle_failures(*tried(bench, "sh build.sh"), (), True, lambda question: True)
    assert "--setup" in obstacle and "network =" not in obstacle
