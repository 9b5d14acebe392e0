"""Shortens a text that is too long to show."""


def clip(text: str, limit: int) -> str:
    """Keeps mostly the end, where a test run says what failed."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 4]}\n[{len(text) - limit:,} characters left out]\n{text[-limit * 3 // 4 :]}"
