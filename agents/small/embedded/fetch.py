"""Gets the embedded model: a GGUF file, or a hub model that is downloaded and, if need be, converted."""

import os
import re
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from blackboard.home import expanded
from schemas.errors import PizarraError

_SAFETENSORS = re.compile(
    r"config\.json|chat_template\.jinja|tokenizer(_config)?\.json|model[\w-]*\.safetensors"
)
_QUANTISATIONS = ("q4_k_m", "q8_0", "q4_0", "")


def check_extra() -> None:
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
        raise PizarraError('the local backend needs its extra: in the clone, run pip install ".[local]"')


def model_file(name: str, say: Callable[[str], None]) -> Path:
    """`name` is a path, `OWNER/MODEL` or `OWNER/MODEL/FILE.gguf`."""
    check_extra()
    path = expanded(name)
    if path.is_file():
        return path.resolve()
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(/[\w./-]+\.gguf)?", name):
        raise PizarraError(f'local_model: "{name}" is neither a file nor a hub name like OWNER/MODEL')
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pizarra" / "models"
    target = cache / (name.replace("/", "--").removesuffix(".gguf") + ".gguf")
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.exists():
            _fetch(name, target, say)
    return target


def _fetch(name: str, target: Path, say: Callable[[str], None]) -> None:
    import huggingface_hub as hub

    from agents.small.embedded.convert import convert

    owner, model, *inside = name.split("/")
    repo, folder = f"{owner}/{model}", target.with_suffix(".download")
    try:
        files = ["/".join(inside)] if inside else _choose(hub.list_repo_files(repo), repo)
        size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(repo, file)).size or 0 for file in files)
        say(f"Downloading {name} ({size / 1e9:.1f} GB), once, to {target.parent}")
        for file in files:
            hub.hf_hub_download(repo, file, local_dir=folder)
    except PizarraError:
        raise
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        raise PizarraError(f"{name} could not be downloaded: {error}") from None
    if files[0].endswith(".gguf"):
        (folder / files[0]).rename(target)
    else:
        say("Converting it to GGUF")
        convert(folder, folder / "converted.gguf")
        (folder / "converted.gguf").rename(target)
    shutil.rmtree(folder)


def _choose(files: list[str], repo: str) -> list[str]:
    whole = [
        file for file in files if file.endswith(".gguf") and "-of-0" not in file and "mmproj" not in file
    ]
    preferred = [file for kind in _QUANTISATIONS for file in whole if kind in file.lower()]
    chosen = preferred[:1] or [file for file in files if _SAFETENSORS.fullmatch(file)]
    if not any(file.endswith((".gguf", ".safetensors")) for file in chosen):
        raise PizarraError(f"{repo} has no GGUF or safetensors weights")
    return chosen
