"""An editable install names the folder that it was made in. Without mounts, Python is led to the change."""

import os
import shutil
from pathlib import Path

from workspace.sandbox import run_env
from workspace.sandbox.site import RunSite


def variables(site: RunSite, python_path: str) -> dict[str, str]:
    origins = set()
    for name, source in site.lent.items():
        if Path(name).name in (".venv", "venv"):
            origins.add(str(source.parents[name.count("/")]))
    if not origins:
        return {}
    folder = site.folder / run_env.SETTINGS / "python"
    folder.mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("sitecustomize.py"), folder / "sitecustomize.py")
    lines = [[str(site.checkout)], sorted(origins), [str(source) for source in site.lent.values()]]
    (folder / "places").write_bytes(os.fsencode("\0\0".join("\0".join(line) for line in lines)))
    return {"PYTHONPATH": f"{folder}:{python_path}"}
