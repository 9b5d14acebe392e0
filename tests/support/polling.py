"""One look at a forge, by a supervisor that has just started and that takes nothing from the inbox."""

from blackboard.board import open_board
from blackboard.forge_files import ForgeFiles
from pizarra.forge.hosted import all_hosted
from pizarra.forge.issue_tasks import approved_key
from pizarra.supervisor.forge.jobs import ForgeJobs
from pizarra.tasks.settings import Settings
from schemas import codec
from schemas.inbox import Task


def poll(world):
    """The text that each issue in the inbox will get."""
    board = open_board(str(world.board))
    settings = Settings(board)
    [hosted] = all_hosted(settings.config).values()
    jobs = ForgeJobs(board, settings, hosted.folder, None, lambda: None)
    jobs.begin_round(hosted)
    jobs.take_labelled_issues()
    jobs.read_comments()
    jobs.review_pulls()
    for command in jobs.pending_commands():
        jobs.obey(command)
    tasks = [codec.loads(Task, path.read_bytes()) for path in board.inbox.glob("issue-*")]
    return {task.issue: ForgeFiles(board).issue(approved_key(hosted.folder, task)).text for task in tasks}
