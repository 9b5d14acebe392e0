"""Runs the builder's demo on the base and on the change. However it ends, the verdict stays as it was."""

from msgspec.structs import replace

from agents.model.pictures import fitting
from agents.runtime.projects import follow_cd
from agents.runtime.step import Step
from agents.runtime.tools.running import check_command
from blackboard import artifacts
from schemas.demo import Demo, DemoRun
from schemas.errors import Invalid
from schemas.inbox import Attachment
from schemas.outcomes import Verified
from schemas.work import ReviewItem, VerifyItem
from text.clipping import clip
from text.secrets import without_tokens
from workspace.process import Finished
from workspace.sandbox.environment import SetupFailed

_LOG_CHARS = 20_000
# A request has room for about twice as many, and the reviewer may take pictures of its own.
_REVIEWED_PICTURES = 10


def with_demo(step: Step[VerifyItem], verified: Verified) -> Verified:
    command = step.item.demo
    if not command or verified.result == "failed" or verified.findings:
        return verified
    before, on_base = _run(step, command, step.base_tree)
    after, on_change = _run(step, command, verified.change.tree)
    same = on_base is not None and on_change is not None and _seen(on_base) == _seen(on_change)
    demo = Demo(without_tokens(command), step.item.tests.timeout_s, before, after, same)
    return replace(verified, demo=demo)


def pictures_to_review(step: Step[ReviewItem]) -> tuple[Attachment, ...]:
    """Those that fit beside the user's own. Each before is next to its after, and its name says which."""
    demo = step.item.verified.demo if step.item.verified else None
    if demo is None or not step.sizes.sees_images:
        return ()
    named = []
    for name, pair in demo.pictures.items():
        for side, image in pair.items():
            named.append(replace(image, name=f"{side}: {name}"))
    attached = [one for one in step.item.attachments if one.media_type != "text/plain"]
    return tuple(fitting(attached, named[:_REVIEWED_PICTURES]))


def _run(step: Step[VerifyItem], command: str, tree: str) -> tuple[DemoRun, Finished | None]:
    """A model wrote the command, so it gets what `run_command` gets: without a sandbox, no run."""
    if not step.sandbox.isolates:
        return DemoRun("no_sandbox", step.save("demo.log", b"")), None
    try:
        check_command(command)
        step, command = follow_cd(step, command)
        with step.sandbox.checkout(tree) as checkout:
            done = checkout.run(command)
    except (SetupFailed, Invalid) as error:
        return DemoRun("cannot_start", step.save("demo.log", _log(str(error)))), None
    output = done.output
    if done.overrun:
        output += f"\n[The command {done.death}.]\n"
    images = tuple(artifacts.save_image(step.board, step.item.task_id, image) for image in done.images)
    run = DemoRun("exited", step.save("demo.log", _log(output)), None, images, done.left_out)
    if done.overrun:
        return replace(run, ending="over_a_limit"), done
    if done.unready:  # The exit code is that of a service or of `prepare`, and the output says which.
        return replace(run, ending="cannot_start"), None
    if done.code is None:
        return replace(run, ending="timeout"), done
    return replace(run, code=done.code), done


def _log(output: str) -> bytes:
    # Masked first: half of a token is no longer known for one.
    return clip(without_tokens(output), _LOG_CHARS).encode(errors="replace")


def _seen(done: Finished) -> tuple[object, ...]:
    return (done.code, done.output, done.images, done.left_out)
