import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.world import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    for block in tokens(page):
        for token in block.children or []:
            if token.type == "link_open":
                yield token.attrs["href"]
            elif token.type == "image":
                yield token.attrs["src"]


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    blocks = tokens(page)
    for index, block in enumerate(blocks):
        if block.type == "heading_open":
            title = "".join(token.content for token in blocks[index + 1].children)
            yield re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def broken_links(page):
    broken = []
    for link in links(page):
        address = urlsplit(link)
        if address.scheme:
            continue
        target = (page.parent / unquote(address.path or page.name)).resolve()
        if not target.exists() or (address.fragment and unquote(address.fragment) not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_page_image_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# `run --once`\n[a](#run---once) [b](page.md#run) [c](gone.md) ![d](gone.png) `[e](code)`"
    )
    assert broken_links(page) == ["page.md#run", "gone.md", "gone.png"]


def test_the_readme_lists_every_page():
    listed = {Path(urlsplit(link).path) for link in links(ROOT / "README.md")}
    assert {page.relative_to(ROOT) for page in ROOT.glob("docs/**/*.md")} <= listed
