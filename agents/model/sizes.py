"""How much a model is shown at once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    sees_images: bool = True
    attached_text_bytes: int = 100_000
    # Without a limit, the reviewer is shown the whole diff.
    diff_chars: int | None = None
    conventions_chars: int = 16_000
    files_chars: int = 40_000
    part_chars: int = 48_000
    findings_chars: int = 30_000
    analysis_chars: int = 6_000
    analysis_words: int = 200
    listed_files: int = 300
    listed_tests: int = 60
