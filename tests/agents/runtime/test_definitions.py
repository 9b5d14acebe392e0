import pytest

from agents.runtime.definitions import lost_definitions


@pytest.mark.parametrize(
    "old",
    [
        "def other(a):\n    pass\n",
        "class other:\n    pass\n",
        "class Kept:\n    async def other(self):\n        pass\n",
        "export default function other() {}\n",
        "class other extends Kept {}\n",
        "func (k *Kept) other() {}\n",
        "pub fn other<T>(a: T) {}\n",
        "pub struct other {}\n",
        "static const char *other(int a,\n    int b)\n{\n}\n",
        "class Kept {\n    public List<String> other(int a) throws IOException {\n    }\n}\n",
        "class Kept {\n  async other(a: number): Promise<void> {\n  }\n}\n",
    ],
)
def test_a_definition_is_lost_unless_it_stays_or_the_request_names_it(old):
    assert lost_definitions(old, "class Kept:\n    pass  # other\n", "Fix another thing.") == ["other"]
    assert lost_definitions(old, old, "Fix it.") == []
    assert lost_definitions(old, "class Kept:\n", "Elimina other().") == []


@pytest.mark.parametrize(
    "old",
    [
        "  if (a) {",
        "\tif valid(a) {",
        "    for a in all(b) {",
        "  it('adds', function () {",
        "  add(a, {b: 1});",
    ],
)
def test_a_statement_defines_nothing(old):
    assert lost_definitions(old, "", "Fix it.") == []


def test_prose_defines_nothing():
    assert lost_definitions("function names are short\nclass sizes vary\n", "", "Reword it.") == []
