"""Recognises AppArmor's ban on user namespaces, which Ubuntu has had since 24.04."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

REMEDY = (
    "Load its profile: sudo apt install apparmor-profiles && sudo install -m 644 "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Under the ban a namespace is made, and then has no capabilities.
_SYMPTOMS = (b"setting up uid map: Permission denied", b"loopback: Failed RTM_NEW")


def blocks_bubblewrap() -> bool:
    """For a machine on which bubblewrap is known not to work."""
    if not shutil.which("bwrap"):
        return False
    with suppress(OSError):
        if _SWITCH.read_text().strip() == "1":
            return True
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    said = subprocess.run(trial, capture_output=True, check=False).stderr
    return any(symptom in said for symptom in _SYMPTOMS)
