import subprocess
import sys
import sysconfig
import venv

from tests.support import script
from tests.support.world import ROOT


def test_the_wheel_works_in_a_repository_with_its_own_agents_and_schemas(world):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", world.folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    target = world.folder / "venv"
    venv.create(target)
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        target / "bin" / "python",
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *world.folder.glob("*.whl")], check=True, capture_output=True)
    # The dependencies are borrowed; a folder added this way does not bring its editable installs along.
    next(target.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    del world.env["PYTHONPATH"]
    world.command = [target / "bin" / "pizarra"]
    trap = "raise SystemExit('the wrong package was imported')\n"
    world.commit(
        {f"{name}/__init__.py": trap for name in ("agents", "schemas", "blackboard", "text", "workspace")}
    )
    world.submit(skip_gates=None, test=f"{script.TEST_COMMAND} test_calc")
    world.run()
    assert world.delivered("calc.py").decode() == script.FIXED
    assert list(target.glob("lib/*/site-packages/pizarra/examples/tasks/*.md"))
