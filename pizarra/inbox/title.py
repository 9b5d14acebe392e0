"""Finds the line that says what a request is about, also among the furniture of a pasted issue template."""

import re
import unicodedata
from dataclasses import dataclass, field

from agents.gates.prose import fold, plain
from agents.gates.verbs import opens_with_verb
from pizarra.inbox.front_matter import key_of, scalar, split_template
from text.escape import one_line

MAX_CHARS = 72
_READ_CHARS = 20_000
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = r"<!--(?:(?!-->|<!--).)*+-->[ \t]*"
# A comment or a fence in mid-sentence is something that the sentence talks about.
_HIDDEN = re.compile(
    rf"^[ \t]*(?:{_COMMENT})+|{_COMMENT}$|^[ \t]*(```|~~~)[^`\n]*\n.*?(?:^[ \t]*\1|\Z)",
    re.DOTALL | re.MULTILINE,
)
_HEADING = re.compile(r"(#{1,6}) +(.+)|(\*\*|__)([^*]+?)\3:?")
_CHECKBOX = re.compile(r"[-*+] +\[[ xX]?\] *")
_UNFILLED = re.compile(
    r"""(_no\ response_|_sin\ respuesta_|n/a|(<[^>]*>)+|!\[.*\))$
    |a\ clear\ and\ concise\ description|una\ descripcion\ clara\ y\ concisa
    |steps\ to\ reproduce\ the\ behaviou?r:|if\ applicable,\ add|add\ any\ other\ context""",
    re.VERBOSE,
)
# These two are matched against whole headings, in lower case and without accents or punctuation.
_DESCRIBES = re.compile(
    r"""(please\ )?describe\ (the|your)\ (bug|problem|issue|feature|solution|request)(\ you.*like)?
    |((bug|problem|issue|feature)\ )?(description|summary)|what\ happened|problem|proposal
    |describ[ea]\ (el|la|tu)\ (error|bug|fallo|problema|solucion|funcionalidad)(\ que\ .*)?
    |descripcion(\ de(l|\ la)\ \w+)?|resumen|que\ (ha\ )?(paso|pasado|ocurrio|ocurrido|sucedio)
    |problema|propuesta""",
    re.VERBOSE,
)
_LABELS = re.compile(
    r"""bug(\ report)?|issue|feature(\ request)?|(additional\ )?context|environment|version|motivation
    |checklist|prerequisites|screenshots|(steps\ )?to\ reproduce|(expected|actual|current)\ behaviou?r
    |is\ your\ feature\ request\ related.*|is\ there\ an\ existing\ issue.*
    |error|(informe|reporte)\ de\ (error|errores|bug|fallo)|solicitud\ de\ \w+|contexto(\ adicional)?|entorno
    |requisitos(\ previos)?|(pasos\ )?para\ reproducir\w*|comportamiento\ (esperado|actual)""",
    re.VERBOSE,
)


@dataclass
class _Section:
    mark: str
    heading: str
    rows: list[str] = field(default_factory=list)


def title_of(request: str) -> str:
    title = one_line(_headline(request[:_READ_CHARS].strip())).lstrip("#*- ")
    if len(title) <= MAX_CHARS:
        return title
    cut = title[: MAX_CHARS - 1]
    return (cut.rpartition(" ")[0] or cut) + "…"


def template_title(template: dict[str, str]) -> str:
    """The `title` in a template's front matter, unless it is still only the stub, such as `[BUG] <title>`."""
    title = template.get("title", "").strip()
    if title.startswith(("'", '"', ">", "|")):  # With no quotes, a `#` is part of the title.
        title = scalar(title)
    title = one_line(title).strip()
    own_words = re.sub(r"\[[^][]*\]|<[^<>]*>|^[\w ]{1,20}:$", "", title)
    if not re.search(r"\w", own_words) or _LABELS.fullmatch(plain(own_words)):
        return ""
    return title


def _headline(text: str) -> str:
    found = _FRONT_MATTER.match(text)
    if found and key_of(found[1]).islower() and (template := split_template(found[1])[0]):
        if title := template_title(template):
            return title
        text = text[found.end() :]
    rows = [row.strip() for row in _HIDDEN.sub("", text).splitlines() if re.search(r"\w", row)]
    opening, *sections = _sections(rows)
    if opening.rows:
        return opening.rows[0]
    if sections and _is_title(sections[0], sections[1:]):
        return sections[0].heading
    described = [row for one in sections if _DESCRIBES.fullmatch(plain(one.heading)) for row in one.rows]
    written = [row for one in sections for row in one.rows]
    # A version or an e-mail address often comes before the first sentence.
    sentences = [row for row in written if len(row.split()) > 2]
    items = [_CHECKBOX.sub("", row) for row in rows if _CHECKBOX.match(row)]
    return next(iter(described + sentences + written + items), "Change")


def _sections(rows: list[str]) -> list[_Section]:
    """What a person wrote under each heading. The first section is what comes before any."""
    sections = [_Section("", "")]
    for row in rows:
        if found := _HEADING.fullmatch(row):
            sections.append(_Section(found[1] or "**", found[2] or found[4]))
        elif (found := re.fullmatch(r"\*\*([^*]+)\*\*:? *(.+)", row)) and _is_label(found[1]):
            sections.append(_Section("**", found[1], [found[2]]))
        elif not (_CHECKBOX.match(row) or _UNFILLED.match(fold(row))):
            sections[-1].rows.append(row)
    return sections


def _is_label(heading: str) -> bool:
    return bool(_DESCRIBES.fullmatch(plain(heading)) or _LABELS.fullmatch(plain(heading)))


def _is_title(first: _Section, later: list[_Section]) -> bool:
    """A template's headings come several of a rank; a title stands alone, or gives an order."""
    if _is_label(first.heading):
        return False
    if all(other.mark != first.mark for other in later):
        return True
    if first.heading.endswith(("?", ":")):
        return False
    return first.mark == "#" or (opens_with_verb(first.heading) and len(first.heading.split()) > 2)


def slug(text: str) -> str:
    """Safe in a folder name, a branch name and a shell."""
    plain = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall("[a-z0-9]+", plain))
    if len(words) > 32:
        return words[:33].rpartition("-")[0] or words[:32]
    return words or "task"
