"""Which language a file is in, by its name."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import Lexer


@lru_cache(maxsize=1024)
def lexer_for(path: str) -> "Lexer | None":
    """Kept, since each search tries every language and reads every installed package's entry points."""
    from pygments.lexers import find_lexer_class_for_filename  # Late: most processes never ask.

    kind = find_lexer_class_for_filename(path)
    return kind() if kind else None
