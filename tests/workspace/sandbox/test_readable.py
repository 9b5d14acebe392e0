import json
import shutil

import pytest

from pizarra.setup.init import Options, init
from schemas.errors import Invalid, PizarraError
from tests.support.bench import both_ways, needs_sandbox
from tests.support.needs import needs
from workspace.runners import outside
from workspace.runners.suite import Suite
from workspace.sandbox import bubblewrap, readable

SHOP = {
    "package.json": json.dumps({"dependencies": {"cash": "file:../money"}}),
    "test.js": "console.log(require('cash'))",
    ".gitignore": "node_modules\n",
}


@pytest.fixture
def money(world):
    folder = world.repo.parent / "money"
    folder.mkdir()
    (folder / "index.js").write_text("module.exports = 'one'")
    return folder


@both_ways
def test_setup_and_the_base_follow_a_change_to_the_folder(bench, world, money, mode):
    world.configure(sandbox=mode, repo={"readable": [str(money)], "setup": "cp ../money/index.js copy"})
    for text in ("one ", "two "):
        (money / "index.js").write_text(text)
        run = bench.suite().run_once(bench.base, f"cat copy ../money/index.js {money}/index.js")
        assert run.output == text * 3


@needs_sandbox
@pytest.mark.parametrize("lacking", ["nothing", "overlays", "bubblewrap"])
def test_setup_builds_a_python_package_and_leaves_it_as_it_was(
    bench, world, money, request, monkeypatch, lacking
):
    if lacking == "overlays":
        monkeypatch.setattr(bubblewrap, "_overlay", lambda source: [])
    if lacking == "bubblewrap":
        request.getfixturevalue("no_bubblewrap")
    (money / "setup.py").touch()
    setup = "mkdir ../money/money.egg-info && realpath ../money > editable"
    world.configure(repo={"readable": ["../money"], "setup": setup})
    assert "'one'" in bench.run('cat "$(cat editable)/index.js"').output
    assert not (money / "money.egg-info").exists()


@needs_sandbox
def test_it_cannot_be_changed_and_a_stranger_does_not_get_it(bench, world, money):
    world.configure(repo={"readable": ["../money"]})
    assert "'one'" in bench.run("touch ../money/new; cat ../money/index.js").output
    assert not (money / "new").exists()
    strangers = Suite(bench.suite().sandbox.for_strangers())
    assert "'one'" not in strangers.run(bench.base, f"cat ../money/index.js {money}/index.js").output


@needs_sandbox
@needs("node", shutil.which("node"))
def test_init_and_a_task_name_the_folder_and_their_offer_works(bench, world, money, monkeypatch):
    repo = bench.use(SHOP)
    (repo / "node_modules").mkdir()
    (repo / "node_modules/cash").symlink_to("../../money")
    said = []
    with pytest.raises(PizarraError, match=f"depend on {money}.*`readable`"):
        init(
            bench.board, Options(str(repo), "node test.js", None, None, None, None, False), said.append, bool
        )

    world.submit(test="node test.js")
    world.run(code=3)
    offer = said[-1].partition("\n\n")[2].strip()
    assert offer in world.notice()

    (world.board / "config.toml").write_text(offer)
    assert bench.run("node test.js").output == "one\n"
    monkeypatch.setattr(bubblewrap, "_overlay", lambda source: [])
    assert bench.run("node test.js").output == "one\n"


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ("~/typo", "not a folder that exists"),
        ("~", "whole home"),
        ("/", "whole home"),
        ("~/link", "whole home"),
        ("~/state", "the board"),
        ("~/state/board/work", "the board"),
        ("~/code", "holds the repository"),
        ("", "in the repository"),
        ("/dev", "other programs"),
    ],
)
def test_an_entry_that_would_show_too_much_is_refused(tmp_path, monkeypatch, entry, why):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("state/board/work", "code/shop"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "link").symlink_to(".")
    with pytest.raises(Invalid, match=why):
        readable.folders([entry], tmp_path / "code/shop", tmp_path / "state/board")


def test_each_kind_of_manifest_leads_to_its_folders(bench, world):
    files = {
        "package.json": '{"main": "../no", "devDependencies": {"a": "link:../npm", "b": "file:./own"}}',
        "pyproject.toml": '[tool.uv.sources]\na = {path = "../uv"}\nb = {path = "../gone"}',
        "requirements-dev.txt": "-e ../pip[test]\n# ../no\n",
        "core/Cargo.toml": '[dependencies]\na = {path = "../../cargo"}\nb = {path = "../own"}',
        "go.mod": "module shop\nreplace a => ../go\nreplace b => ../granted\n",
        "own/file": "",
    }
    repo = bench.use(files)
    for name in ("npm", "uv", "pip", "cargo", "go", "granted", "further", "no"):
        (repo.parent / name).mkdir()
    (repo.parent / "granted/go.mod").write_text("replace c => ../further")
    found = outside.needed_folders(bench.draft(), repo, "", {}, [repo.parent / "granted"])
    assert {folder.name for folder in found} == {"npm", "uv", "pip", "cargo", "go", "further"}
