import codecs

import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from schemas.errors import Invalid
from text.decoding import decode, typed_text

ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
NOISE = st.text("{}[]();=!&|<>~^%$#@\x1b\x07\x7f01mÃ©ÁÉñ€→日🙂\n")
TYPED = [
    "y",
    "no",
    "sí",
    "Añade un botón",
    "¿Por qué falla el envío? Cuesta 5 €.",
    "Fix the “total” in cart.py\n",
    '{"task": "Corrige el cálculo", "repo": "~/tienda"}\n',
    "# Límites\n[budget]\ntask_usd = 2\n",
]


@seed(13)
@settings(max_examples=300)
@given(ANY_TEXT | NOISE, st.sampled_from([1, 2, 200]))
@example("", 1)
@example("# coding: cp1252\nname = 'Ã©'\n", 1)
@example("# añadir €\nvalue = 1\nlast = 2\n", 1)
@example("\x1b[31m✗\x1b[0m", 1)
@example("!function(e){e.ñ=[]}({});", 420_000)
def test_utf_8_is_read_as_utf_8_however_it_looks(text, times):
    assert decode((text * times).encode()) == (b"", "utf_8", text * times)


@seed(13)
@given(ANY_TEXT | NOISE, st.sampled_from(["utf_8", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]))
def test_a_mark_names_the_encoding_and_is_kept(text, encoding):
    mark = "\ufeff".encode(encoding)
    assert decode(mark + text.encode(encoding)) == (mark, encoding, text)


def test_windows_1252_is_read():
    assert [typed_text(text.encode("cp1252")) for text in TYPED] == TYPED


@pytest.mark.parametrize("encoding", ["utf_16_le", "utf_16_be"])
@pytest.mark.parametrize("text", TYPED)
def test_utf_16_with_no_mark_is_refused_and_not_misread(text, encoding):
    with pytest.raises(Invalid, match="byte order mark"):
        decode(text.encode(encoding))


def test_every_kind_of_line_end_is_one_newline():
    assert typed_text(b"a\r\nb\r\r\nc\r\rd\n") == "a\nb\nc\n\nd\n"


def test_one_accent_at_the_end_of_a_large_file_is_seen():
    text = "x = 1\n" * 100_000 + "# año"
    assert decode(text.encode("cp1252")) == (b"", "cp1252", text)


@pytest.mark.parametrize(
    "raw",
    [
        b"\x89PNG\0\1",
        b"\0asm\1\0\0\0",
        b"some text\0with a zero.",
        "合計を直してください。".encode("shift_jis"),
        codecs.BOM_UTF8 + "año".encode("cp1252"),
        codecs.BOM_UTF16_LE + "cut short".encode("utf_16_le")[:-1],
    ],
)
def test_anything_else_is_refused_with_the_cause(raw):
    with pytest.raises(Invalid, match="binary file, or text that is not in UTF-8"):
        decode(raw)
