import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.runtime.tools.editing import EditFile
from agents.workspace.git import encoding
from schemas.errors import Invalid

TEXT = "# añadir €\nvalue = 1\nlast = 2\n"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("cp1252"),
        lambda text: text.replace("\n", "\r\n", 1).encode(),
        lambda text: text.replace("\n", "\r\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
        lambda text: text.rstrip().encode(),
    ],
    ids=["crlf", "cp1252", "mixed", "doubled", "bom", "utf-16", "no-final-newline"],
)
def test_an_edit_keeps_the_untouched_bytes_and_the_mode(bench, world, save):
    repo = bench.use({"a.py": save(TEXT), "b.py": save(TEXT)})
    (repo / "a.py").chmod(0o755)
    world.commit({})
    draft, wanted = bench.draft("a.py", "b.py"), TEXT.replace("= 1", "= 'ñ'")
    assert draft.read("a.py").rstrip() == TEXT.rstrip()
    EditFile("a.py", "value = 1\nlast", "value = 'ñ'\nlast").run(None, draft)
    draft.write("b.py", wanted)
    files = bench.store.files(draft.tree())
    assert bench.store.read(files["a.py"]) == bench.store.read(files["b.py"]) == save(wanted)
    assert (files["a.py"].mode, files["b.py"].mode) == ("100755", "100644")


@given(st.text("añ€ \r\n\ufeff"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_writing_back_what_was_read_changes_nothing(text, codec):
    raw = text.encode(codec, errors="ignore")
    assert encoding.in_form_of(raw, encoding.plain(raw)) == raw


def test_an_edit_that_the_file_cannot_hold_is_refused(bench):
    bench.use({"a.py": TEXT.encode("cp1252"), "logo.png": b"\x89PNG\0\0\1"})
    draft = bench.draft("a.py", "logo.png")
    with pytest.raises(Invalid, match="cp1252, which cannot hold '→'"):
        draft.write("a.py", "→")
    with pytest.raises(Invalid, match="binary"):
        draft.write("logo.png", "text")
    assert draft.tree() == bench.base


def test_tests_see_the_line_ends_that_gitattributes_asks_for(bench):
    bench.use(
        {".gitattributes": "*.bat text eol=crlf\ntests export-ignore\n", "a.bat": "1\n", "tests/a": "x"}
    )
    assert bench.run("cat a.bat tests/a", {"a.bat": "2\n"}).output == "2\r\nx"
