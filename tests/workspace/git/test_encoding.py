import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.runtime.tools.editing import EditFile
from schemas.errors import Invalid
from workspace.git import encoding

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


UNSURE = {
    "shift-jis": "# 価格\nvalue = 1\n".encode("shift_jis"),
    "euc-jp": "# 合計を計算する\nvalue = 1\n".encode("euc_jp"),
    "gbk": "# 计算总数\nvalue = 1\n".encode("gbk"),
    "euc-kr": "# 합계 계산\nvalue = 1\n".encode("euc_kr"),
    "cp1251": "# цена товара\nvalue = 1\n".encode("cp1251"),
    "cp1250": "# zażółć gęślą\nvalue = 1\n".encode("cp1250"),
    "stray-byte": "# canción\n".encode() + b"# caf\xe9\nvalue = 1\n",
    "declared": b"# coding: shift_jis\nvalue = 1\n",
}


@pytest.mark.parametrize("raw", UNSURE.values(), ids=UNSURE)
@pytest.mark.parametrize("word", ["café", "año", "価格"])
def test_a_file_in_an_unsure_encoding_takes_ascii_and_refuses_the_rest(raw, word):
    text = encoding.plain(raw)
    assert encoding.in_form_of(raw, text.replace("= 1", "= 2")) == raw.replace(b"= 1", b"= 2")
    with pytest.raises(Invalid, match=r"not valid UTF-8 \(see line|says that it is in shift_jis"):
        encoding.in_form_of(raw, f"{text}# {word}\n")


def test_the_second_byte_of_a_letter_is_not_replaced_as_if_it_were_ascii():
    raw = "i = 1  # 価格\n".encode("shift_jis")
    assert raw.count(b"i") == 2
    with pytest.raises(Invalid, match="Shift-JIS"):
        encoding.in_form_of(raw, encoding.plain(raw).replace("i", "n"))


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("# café\n", "cp1252"),
        ("# Módulo de cálculo\n", "cp1252"),
        ("# Cálculo del año\n", "cp1252"),
        ("# Größe\n", "cp1252"),
        ("# ¿ENVÍO? “Sí”: 5 €, 3 m²\n", "cp1252"),
        ("# -*- coding: latin-1 -*-\n# ½\n", "cp1252"),
        ("# coding: utf-8\n", "utf-8"),
        ("open(name, encoding='latin-1')\n", "utf-8"),
    ],
)
def test_a_file_in_a_sure_encoding_takes_new_letters(text, codec):
    assert encoding.in_form_of(text.encode(codec), f"{text}# ñú\n") == f"{text}# ñú\n".encode(codec)
