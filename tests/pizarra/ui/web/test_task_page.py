from starlette.testclient import TestClient

from blackboard.board import open_board
from pizarra.ui.web.server import application
from pizarra.ui.web.site import Site


def test_a_halted_tasks_page_has_a_banner_and_the_cause_until_it_is_mended(world):
    board = open_board(world.board)
    client = TestClient(application(Site(board, "secret", None), 80), base_url="http://localhost")
    obstacle = board.outbox / "fix.md"
    obstacle.mkdir()
    world.submit()
    world.run(code=3)
    status = world.status()
    assert (status["state"], status["reason"]) == ("waiting", "environment")
    assert str(obstacle) in status["detail"] and status["detail"] in world.notice()
    assert list(status)[-1] == "updated_at"
    banner = client.get("/tasks/fix?token=secret").text.partition("A fault has stopped this task")[2]
    assert str(obstacle) in banner.partition("</p>")[0]
    obstacle.rmdir()
    world.run()
    assert "A fault" not in client.get("/tasks/fix?token=secret").text and not board.fault("fix").exists()
