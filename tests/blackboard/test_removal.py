import os
import resource
import subprocess
import sys

from blackboard.removal import remove
from tests.support.world import ROOT

NEST = """
import os
for _ in range(1200):
    os.mkdir("a-long-name"); os.chdir("a-long-name"); open("file", "w").write("x"); os.chmod("..", 0)
"""


def test_any_depth_and_any_permissions_go_with_few_open_files(tmp_path):
    (top := tmp_path / "top").mkdir()
    subprocess.run([sys.executable, "-c", NEST], cwd=top, check=True)
    # Root ignores permissions, unless it gives that up.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    code = f"from blackboard.removal import *; print(remove(Path({str(top)!r})))"
    freed = subprocess.check_output(
        [*plain, sys.executable, "-c", code],
        cwd=ROOT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert int(freed) == 1200 and not top.exists()


def test_no_link_is_followed(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    (top := tmp_path / "top").mkdir()
    os.mkfifo(top / "pipe")
    for link in (top / "link", tmp_path / "link"):
        link.symlink_to(kept)
    for path in (top, tmp_path / "link", tmp_path / "absent"):
        remove(path)
    assert sorted(tmp_path.rglob("*")) == [kept, kept / "file"]
