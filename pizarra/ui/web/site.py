"""What every page shares: the board, its addresses, and templates in which text stays text."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from threading import Lock
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from blackboard.lock import is_supervised
from pizarra.tasks import findings, labels, timeline
from pizarra.tasks.listing import Reader
from pizarra.tasks.paused import pause_cause
from text.escape import terminal


@dataclass
class Site:
    """`repo` is what the form for a new task starts with. `sent` has the task that each form led to."""

    board: Board
    token: str
    repo: Path | None
    sent: dict[bytes, str] = field(default_factory=dict, init=False)
    sending: Lock = field(default_factory=Lock, init=False)
    _tasks_changed: int = field(default=0, init=False)
    _lock: Lock = field(default_factory=Lock, init=False)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.board, writes=False)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """The board, up to date. Requests are served by several threads, which take turns at it."""
        with self._lock:
            changed = self.board.tasks.stat().st_ctime_ns
            # While no task is added or deleted, no id is used again.
            self._reader.projection.refresh(quick=changed == self._tasks_changed)
            self._tasks_changed = changed
            yield self._reader

    def url(self, *path: str, **query: object) -> str:
        given = {name: value for name, value in query.items() if value}
        return f"{quote('/'.join(path), errors='replace')}?{urlencode({'token': self.token} | given)}"


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def page(request: Request, name: str, status: int = 200, version: str = "", **values: object) -> Response:
    """A page's script asks for it again every second, and is told when nothing has changed."""
    site = site_of(request)
    template = _templates().get_template(f"{name}.html.j2")
    # The script gives back the id that the page was drawn with, so that its forms stay as they are.
    drawn = request.query_params.get("drawn") or secrets.token_hex(8)
    html = template.render(site=site, url=site.url, drawn=drawn, **board_state(site.board), **values)
    version = version or version_of(html.replace(drawn, ""))
    return unchanged(request, version) or HTMLResponse(html, status, {"ETag": version})


def board_state(board: Board) -> dict[str, object]:
    """What every page says of the board itself."""
    forge_notices = []
    for path in ForgeFiles(board).notices():
        with suppress(OSError):  # It goes once the forge is up to date.
            forge_notices.append(path.read_text(errors="replace"))
    return {
        "supervised": is_supervised(board),
        "paused": pause_cause(board),
        "forge_notices": forge_notices,
    }


def version_of(*facts: object) -> str:
    return f'"{sha256(repr(facts).encode()).hexdigest()[:20]}"'


def unchanged(request: Request, version: str) -> Response | None:
    return Response(status_code=304) if request.headers.get("if-none-match") == version else None


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        label=labels.label,
        tone=labels.tone,
        note=labels.note,
        member_label=labels.member_label,
        member_tone=labels.member_tone,
        words=labels.words,
        remarks=labels.remarks,
        counted=labels.counted,
        usd=labels.usd,
        ago=labels.ago,
        entry_tone=timeline.entry_tone,
        describe=timeline.describe,
        tally=findings.tally,
        worst_first=findings.worst_first,
        markdown=_markdown,
    )
    templates.tests["web_address"] = lambda text: str(text).startswith(("https://", "http://"))
    return templates


def _printable(value: object) -> object:
    """Marks that reorder text could make a diff read as something it is not."""
    return value if isinstance(value, Markup | int | float) else terminal(str(value))


def _markdown(text: str) -> Markup:
    """With no HTML, link or image, so that a report can neither run nor fetch anything."""
    parser = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
    return Markup(terminal(parser.render(text)))
