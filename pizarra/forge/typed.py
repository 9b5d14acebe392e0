"""Finds the command that a comment's writer typed, apart from what they quote or show as code."""

import re

from pizarra.forge.shown import as_shown, parser, plain
from pizarra.inbox import phrases

_OPENING = re.compile(r"\s*/pizarra(?=\s|$)", re.IGNORECASE)
# Pizarra's own comments hold models' words, and its account may write.
_OWN_MARK = re.compile(r"^<!-- pizarra .*-->\s*\Z", re.MULTILINE)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code)\b", re.IGNORECASE)
# What a mail program puts under a reply: a signature, or the heading of the mail that is answered.
_MAIL = re.compile(
    r"""^(?:--\ $
    |(?:Sent\ from|Enviado\ desde)\ m[yi]\ .{1,30}$
    |-+\ ?(?:Original\ Message|Mensaje\ original)
    |(?:_+\n+)?(?:From|De):\ .+\n(?:Sent|Enviado(?:\ el)?):
    |(?:On|El|Le|Am)\ .{0,200}(?:\n.{0,200})?(?:wrote|escribió|écrit|schrieb.{0,100})\ ?:\s*\n>
    |(?!/)[^@\n]{0,200}@.{0,200}(?:wrote|escribió|>):\s*\n>)""",
    re.VERBOSE | re.MULTILINE,
)
_WITHOUT_TEXT = ("approve", "accept", "cancel")


def typed_command(comment: str) -> str | None:
    """From `/pizarra` on. One that may be part of a pasted text, of which only the first line has its `>`,
    comes back behind `> `."""
    if "/pizarra" not in comment.lower() or _OWN_MARK.search(comment):
        return None
    rows = plain(comment).replace("\ue000", "").split("\n")
    # Each line that could be a command gets its number, and the parser tells which of them are prose.
    numbered = list(rows)
    for n, row in enumerate(rows):
        if _OPENING.match(row):
            numbered[n] = row.replace("/", f"\ue000{n}\ue000", 1)
    drawn_in, html_depth, quotes = None, 0, 0
    for block in parser().parse("\n".join(numbered)):
        if block.tag == "blockquote":
            quotes += block.nesting
        for token in block.children or [block]:
            if token.type in ("html_block", "html_inline"):
                for slash in _QUOTING_TAG.findall(token.content):
                    html_depth = max(0, html_depth + (-1 if slash else 1))
            found = re.match("\ue000([0-9]{1,6})\ue000", token.content)
            if token.type != "text" or html_depth or not found:
                continue
            at = int(found[1])
            # Markdown draws the line right under a quotation into it, but people type their replies there.
            is_pasted = quotes and not rows[at - 1].lstrip().startswith(">")
            if is_pasted and drawn_in:
                continue
            above, text = "\n".join(rows[:at]), "\n".join(rows[at:]).strip()
            if is_pasted:
                drawn_in = f"> {text}"
            elif _is_in_old_mail(above):
                return drawn_in
            else:
                return as_shown(_own_words(text))
    return drawn_in


def _is_in_old_mail(above: str) -> bool:
    """Some programs quote a mail under its heading, with no `>`."""
    return any(not found[0].endswith(">") for found in _MAIL.finditer(above))


def _own_words(text: str) -> str:
    """Without a mail under it. A quotation or code that the command is about stays."""
    rows, code = text.split("\n"), set[int]()
    blocks = [block for block in parser().parse(text) if block.map and block.level == 0]
    for block in blocks:
        if block.map and block.type in ("fence", "code_block"):
            code.update(range(*block.map))
    end = len(rows)
    for found in _MAIL.finditer(text):
        if (row := text.count("\n", 0, found.start())) not in code:
            end = row
            break
    for block in blocks:
        if block.map and block.type == "blockquote_open" and block.map[0] < end:
            own = "\n".join(rows[: block.map[0]])
            if _is_whole(own):
                return own
            break
    return "\n".join(rows[:end])


def _is_whole(command: str) -> bool:
    """Whether it is a decision, to which a quotation can add nothing."""
    name, _, rest = " ".join(command.split()[1:]).lower().partition(" ")
    if name in _WITHOUT_TEXT:
        return not rest
    decisions = (phrases.APPROVE, phrases.ACCEPT, phrases.CANCEL)
    return name.rstrip(":,") == "answer" and any(phrases.is_one_of(one, rest) for one in decisions)
