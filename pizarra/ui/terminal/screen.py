"""The console, and the two ways in which text gets onto it without being obeyed."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.segment import Segment
from rich.text import Text
from rich.theme import Theme

from text.escape import one_line, terminal

# The terminal's own colours, so that they suit its background.
THEME = Theme(
    {
        "waiting": "yellow",
        "running": "cyan",
        "good": "green",
        "bad": "red",
        "quiet": "dim",
        "markdown.code": "cyan",
        "markdown.h1": "bold",
        "markdown.h2": "bold",
    }
)
MARKS = {"waiting": "?", "running": "•", "good": "✓", "bad": "!", "quiet": "·"}


def open_console() -> Console:
    return Console(theme=THEME, markup=False, emoji=False, highlight=False)


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text), style, no_wrap=True, overflow="ellipsis")


def prose(text: str, style: str = "") -> Text:
    return Text(terminal(text), style, overflow="fold")


class _Heading(Heading):
    LEVEL_ALIGN = Heading.LEVEL_ALIGN | {"h1": "left"}


class _Block(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding.indent(prose(self.text.plain.rstrip()), 2)


class Report:
    """A notice or a report."""

    def __init__(self, markdown: str) -> None:
        self._markdown = markdown

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shown = Markdown(terminal(self._markdown), hyperlinks=False)
        shown.elements = shown.elements | {"heading_open": _Heading, "fence": _Block}  # type: ignore[misc]
        for token in shown.parsed:
            for part in token.children or ():
                if part.type == "image":  # Rich would put it outside its table.
                    part.type, part.tag, part.children = "text", "", None
        # Once more afterwards, because Markdown turns an entity such as `&#13;` into its character.
        for segment in console.render(shown, options):
            yield Segment(terminal(segment.text), segment.style)
