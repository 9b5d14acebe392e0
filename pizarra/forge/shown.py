"""Markdown without what its rendered page hides: whoever approved the page could not see that."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html.parser import HTMLParser

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Rule = Callable[[StateInline, bool], bool]

# NUL, and Unicode's tag characters, which spell ASCII that no font draws.
_INVISIBLE = re.compile("[\0\U000e0000-\U000e007f]")
_UNSHOWN_ELEMENTS = ("script", "style", "template", "noscript", "noembed", "noframes", "iframe", "object")
_FOOTNOTE = re.compile(r"^(\[\^[^\s\]]+\]):.*?(?=^\[\^|\Z)", re.DOTALL | re.MULTILINE)
_DEEPEST = 100
_END = "\0\n"


@dataclass(frozen=True)
class Page:
    text: str
    images: int


def as_shown(markdown: str) -> str:
    return page_of(markdown).text


def plain(text: str) -> str:
    return _INVISIBLE.sub("", re.sub("\r\n?", "\n", text))


def parser() -> MarkdownIt:
    options = {"html": True, "inline_definitions": True, "store_labels": True, "maxNesting": _DEEPEST}
    found = MarkdownIt("js-default", options)
    # A forge hides a definition whatever its address is.
    found.validateLink = lambda url: True  # type: ignore[method-assign]
    return found


def page_of(markdown: str) -> Page:
    """A block that hides nothing stays as it was typed."""
    source = plain(markdown)
    reader = _Reader(source)
    rows: list[str | None] = list(source.split("\n"))
    for at, token in enumerate(reader.tokens):
        if not token.map or (shown := reader.shown(at)) is None:
            continue
        first, end = token.map
        rows[first:end] = [None] * (end - first)
        if shown.strip():
            rows[first] = shown
        if reader.hides_the_rest:
            del rows[end:]
            break
    text = "\n".join(row for row in rows if row is not None)
    return Page(text.rstrip().lstrip("\n"), reader.images)


class _Reader:
    def __init__(self, source: str) -> None:
        self.images, self.hides_the_rest = 0, False
        self._source, self._rows = source, source.split("\n")
        # By the text of a paragraph or cell: the stretches of it to replace.
        self._edits: dict[str, dict[tuple[int, int], str]] = {}
        self._used: set[str] = set()
        markdown = parser()
        for name in ("html_inline", "link", "image"):
            markdown.inline.ruler.at(name, self._watched(getattr(rules_inline, name)))
        self.tokens = markdown.parse(source)

    def shown(self, at: int) -> str | None:
        """What replaces the lines of this token, or None to keep them."""
        token = self.tokens[at]
        assert token.map
        rows = self._rows[token.map[0] : token.map[1]]
        if token.level >= _DEEPEST - 1:
            return ""  # The parser has not looked inside.
        if token.type == "definition":
            label, url = token.meta["label"], token.meta["url"]
            if token.meta["id"] not in self._used:
                return ""
            self._used.remove(token.meta["id"])  # Only the first of a name counts.
            return f"[{label}]: {url}"
        if token.type == "fence" and len(words := token.info.split()) > 1:
            return "\n".join([rows[0].partition(token.markup)[0] + token.markup + words[0], *rows[1:]])
        if token.type == "tr_open":
            return self._table_row(at, rows[0])
        if token.type == "html_block":
            html = _Html(token.content)
            self.images += html.images
            self.hides_the_rest = not html.is_closed
            return _in_place_of(token.content, html.text, rows[0])
        if token.type == "inline" and self.tokens[at - 1].tag not in ("td", "th"):
            text = _FOOTNOTE.sub(self._footnote, self._edited(token.content))
            return _in_place_of(token.content, text, rows[0])
        return None

    def _footnote(self, found: re.Match[str]) -> str:
        is_cited = self._source.count(found[1]) > self._source.count(f"{found[1]}:")
        return found[0] if is_cited else ""

    def _table_row(self, at: int, row: str) -> str | None:
        """A cell beyond the header's last is not drawn."""
        cells = []
        while self.tokens[at].type != "tr_close":
            if self.tokens[at].type == "inline":
                cells.append(self._edited(self.tokens[at].content).replace("|", r"\|"))
            at += 1
        if re.sub(r"[\s|]", "", "".join(cells)) == re.sub(r"[\s|]", "", row.lstrip("> ")):
            return None
        return f"| {' | '.join(cells)} |"

    def _edited(self, content: str) -> str:
        pieces, done = [], 0
        for (start, end), shown in sorted(self._edits.get(content, {}).items()):
            if start >= done:
                pieces += [content[done:start], shown]
                done = end
        return "".join(pieces) + content[done:]

    def _watched(self, rule: Rule) -> Rule:
        """The parser's tokens have no positions within a line, so they are noted as its rules match."""

        def watching(state: StateInline, silent: bool) -> bool:
            start, count = state.pos, len(state.tokens)
            if not rule(state, silent):
                return False
            if not silent:
                made = state.tokens[count:]
                self._note(state, start, made[1:] if made[0].type == "text" else made)
            return True

        return watching

    def _note(self, state: StateInline, start: int, made: list[Token]) -> None:
        token, edits = made[0], self._edits.setdefault(state.src, {})
        if token.type == "html_inline":
            html = _Html(token.content)
            closing = re.compile(rf"</{html.unshown}\s*>", re.IGNORECASE)
            if html.unshown and (found := closing.search(state.src, state.pos, state.posMax)):
                state.pos = found.end()
                edits[start, state.pos] = ""
            elif html.unshown:
                edits[start, state.pos] = f"<{html.unshown}>"
            else:
                self.images += html.images
                edits[start, state.pos] = html.text
        elif token.type == "image":
            self.images += 1
            edits[start, state.pos] = f"![]({token.attrs['src']})"
        elif not any(one.content.strip() or one.type == "image" for one in made):
            edits[start, state.pos] = ""  # A link with nothing to click.
        elif label := token.meta.get("label"):
            self._used.add(label)
        elif token.attrs.get("title"):
            label_end = state.md.helpers.parseLinkLabel(state, start)
            edits[label_end + 1, state.pos] = f"({token.attrs['href']})"


def _in_place_of(content: str, shown: str, first_row: str) -> str | None:
    """`shown`, behind the marks of the lists, quotations or heading that `content` stands in."""
    if shown == content:
        return None
    if not shown.strip():
        return ""
    marks = first_row[: max(0, first_row.find(content.partition("\n")[0].strip()))]
    return marks + shown.strip().replace("\n", "\n" + re.sub(r"[^>\s]", " ", marks))


class _Html(HTMLParser):
    """Keeps text, the names of tags, and addresses. Comments, declarations and other attributes go."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.images, self.unshown = 0, ""
        self._kept: list[str] = []
        self.feed(html.replace("<![", "<!-[") + _END)  # To a browser, `<![` only opens a comment.
        text = "".join(self._kept)
        self.is_closed, self.text = text.endswith(_END), text.removesuffix(_END)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSHOWN_ELEMENTS and not self.unshown:
            self.unshown = tag
        if self.unshown:
            return
        self.images += tag in ("img", "video")
        name = (self.get_starttag_text() or "")[1 : 1 + len(tag)]
        for key, value in attrs:
            if (tag, key) in (("a", "href"), ("img", "src")) and value and len(value.split()) == 1:
                name += f' {key}="{value}"'
        self._kept.append(f"<{name}>")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        if tag == self.unshown:
            self.unshown = ""
        else:
            self.handle_data(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        if not self.unshown:
            self._kept.append(data)
