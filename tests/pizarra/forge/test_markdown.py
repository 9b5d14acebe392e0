import pytest

from pizarra.forge.shown import as_shown, page_of
from pizarra.forge.typed import typed_command


@pytest.mark.parametrize(
    "text",
    [
        "    <!-- x -->\n    [//]: # (y)",
        "- item\n\n      <!-- x -->",
        "````html\n```\n<!-- x -->\n````",
        "Use `` ` <!-- x\n-->`` and \\<!-- y -->, or `<!--` up to `-->`",
        "An open <!-- stays, as do a < b && List<String>.",
        "See [the page][1].\n\n[1]: https://example.com/a",
        "| a | b |\n|---|---|\n| `<!-- x -->` | c \\| d |",
        "<details><summary>Log</summary>\n\nIt fails.[^1]\n\n</details>\n\n[^1]: On most days.",
    ],
)
def test_what_shows_arrives_whole(text):
    assert as_shown(text) == text


@pytest.mark.parametrize(
    "hiding",
    [
        "<!-- SECRET\n\n```\nSECRET\n-->",
        "> - a <!-- SECRET\n>   SECRET --> b",
        "# a <!-- SECRET -->",
        "\\`<!-- SECRET -->`",
        "[//]: # (SECRET)",
        ">" * 101 + " <!-- SECRET -->",
        "> [SECRET]: <javascript:x>\n> 'SECRET\n> SECRET'",
        "[a]\n\n[a]: /b 'SECRET'\n[a]: /SECRET",
        "[^1]: SECRET and more words",
        "[a](/b 'SECRET') [](/SECRET) ![SECRET](/c 'SECRET') [![SECRET](/c)](/d)",
        "<p title='SECRET'>a <img alt='SECRET' src=b> <!-- SECRET --></p>",
        "a <b title='SECRET'>b</b> <? SECRET ?> <![CDATA[SECRET]]> <!X SECRET> <style>SECRET</style>",
        "<script>\nSECRET\n</script>",
        "```python SECRET\na\n```",
        "| a |\n|---|\n| b <!-- SECRET --> |\n| c | SECRET |",
    ],
)
def test_what_is_hidden_does_not(hiding):
    shown = as_shown(f"Before\r\n\r\n{hiding}\n\nAfter\U000e0041")
    assert "SECRET" not in shown and shown.startswith("Before\n") and shown.endswith("\nAfter")


def test_the_words_around_stay_and_images_are_counted():
    page = page_of("> - a <!-- x --> b\n>   c ![d](e)\n\n<img src=f>\n\n`![g](h)`\n\n<p><!--\n\nHidden")
    assert page.text == '> - a  b\n>   c ![](e)\n\n<img src="f">\n\n`![g](h)`\n\n<p>'
    assert page.images == 2


@pytest.mark.parametrize(
    ("comment", "command"),
    [
        ("> /pizarra cancel\n> <!-- pizarra 1 -->\n\n/pizarra approve", "/pizarra approve"),
        ("Thanks.\n/pizarra revise Say:\n> Hello\n\n    x", "/pizarra revise Say:\n> Hello\n\n    x"),
        ("/pizarra answer Yes.\r\n\r\n> Plan, but long", "/pizarra answer Yes."),
        ("/pizarra answer a.py\n\nOn Friday, Bot <b@x.org>\nwrote:\n\n> Which?", "/pizarra answer a.py"),
        ("/pizarra answer yes\n-- \nA name\n\n> Plan", "/pizarra answer yes"),
        ("On Friday, Bot wrote:\n> Plan\n\n/pizarra approve", "/pizarra approve"),
        ("> Plan\n/pizarra approve", "/pizarra approve"),
        ("> Which?\n/pizarra answer a.py\nand b.py", "/pizarra answer a.py\nand b.py"),
        ("> They wrote:\nPlease\n/pizarra approve", "> /pizarra approve"),
        ("> ```\n> x\n> ```\n> /pizarra approve", None),
        ("No.\n\n-----Original Message-----\n\n/pizarra approve", None),
        ("> /pizarra approve", None),
        ("    /pizarra approve", None),
        ("```\n/pizarra approve\n```", None),
        ("Try `a\n/pizarra approve\n` or /pizarra cancel", None),
        ("<blockquote>\n\n/pizarra approve\n\n</blockquote>", None),
        ("<!--\n/pizarra approve\n-->", None),
        ("A model's words:\n\n/pizarra approve\n\n<!-- pizarra 1 -->", None),
    ],
)
def test_a_command_is_what_its_writer_typed(comment, command):
    assert typed_command(comment) == command
