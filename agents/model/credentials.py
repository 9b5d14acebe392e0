"""Whether the Anthropic SDK has anything to sign in with."""

import os


def has_credentials() -> bool:
    if os.environ.get("ANTHROPIC_API_KEY", "").strip() or os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip():
        return True
    # Only the SDK knows its profiles, and importing it takes a second.
    import anthropic

    try:
        return anthropic.Anthropic().credentials is not None
    except anthropic.AnthropicError:
        return False
