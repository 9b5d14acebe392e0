"""What the warden is told about a run."""

from typing import TypedDict


class Orders(TypedDict):
    readable: list[str]
    writable: list[str]
    devices: list[str]
    network: bool
    ports: list[int]
    # The folder that stands in for /dev/shm. The run itself must not be able to write there.
    shared_memory: str
    # Files outside that read as empty.
    blanks: list[str]
    # A link to the run's temporary folder, which lasts as long as the run. Empty if none is needed.
    short_tmp: str
    tmp: str
    abi: int
