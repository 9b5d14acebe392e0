from pizarra.inbox.review_messages import commit_messages

LONG = "Añade la búsqueda por nombre, que devuelve None cuando no hay ningún usuario que se llame así"


def test_the_authors_messages_come_from_a_range_a_mail_or_a_log(world):
    base = world.git("rev-parse", "HEAD")
    for number, message in enumerate((f"{LONG}\n\nWhy it is so.", "Second")):
        world.commit({f"file{number}.py": "CODE\n"})
        world.git("commit", "--amend", "-qm", message)

    assert commit_messages(world.repo, base, "HEAD", b"") == f"{LONG}\n\nWhy it is so.\n\n---\n\nSecond"
    assert commit_messages(world.repo, base, base, b"") == "Work"
    assert commit_messages(world.repo, base, None, world.git("diff", base, raw=True)) == ""
    for command in (("format-patch", "--stdout"), ("log", "-p")):
        said = commit_messages(world.repo, base, None, world.git(*command, f"{base}..HEAD", raw=True))
        assert f"{LONG}\n\nWhy it is so." in said and "Second" in said
        assert "CODE" not in said and "example.com" not in said
