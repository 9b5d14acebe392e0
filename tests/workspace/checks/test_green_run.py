import pytest

from schemas import outcomes
from workspace.checks.green_run import no_longer_run


def run(*endings):
    return outcomes.TestResults(passed=tuple(f"a.test.js::takes {ending}" for ending in endings))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1798543163764", "1798543169001"),
        ("2026-01-29T11:19:23.764Z", "2026-01-30T00:00:01.002Z"),
        ("0.8231947", "0.0038172635"),
        ("f47ac10b-58cc-4372-a567-0e02b2c3d479", "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed"),
    ],
)
def test_a_title_that_holds_a_time_or_a_random_value_has_not_stopped_running(first, second):
    assert no_longer_run(run(first, "null"), run(second, "null")) == []
    assert no_longer_run(run(first, second), run(second)) == list(run(first).passed)
    assert no_longer_run(run(first), run("null")) == list(run(first).passed)


def test_another_small_number_is_another_test():
    assert no_longer_run(run("404"), run("500")) == ["a.test.js::takes 404"]
