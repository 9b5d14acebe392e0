"""Makes a large board from a small real one: copies of its tasks, under new ids and on earlier days."""

import json
import re
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from pizarra.tasks.record import TaskRecord

_MOMENT = re.compile(r'"at": "[^"]+"')


class Copier:
    """The copies' chains hold. They share the original's artifacts, so their audit does not."""

    def __init__(self, board, original):
        self.board, self.original = board, original
        task = TaskRecord.load(board, original)
        self.entries = {(path := task.trail.path(e)).name: path.read_text() for e in task.trail.entries}
        self.ended = not board.notice(original).exists()

    def copy(self, task_id, days_ago, overnight=False, swaps=None):
        """With `overnight`, it made its calls on the day before it ended. `swaps` replace strings."""
        ended = datetime.now(UTC) - timedelta(days=days_ago)
        stamp = f'"at": "{(ended - timedelta(days=overnight)).isoformat()}"'
        folder, prev = self.board.tasks / task_id, None
        (folder / "trail").mkdir(parents=True)
        for name, text in self.entries.items():
            text = text.replace(f'"pizarra/{self.original}"', f'"pizarra/{task_id}"')
            for old, new in (swaps or {}).items():
                text = text.replace(f'"{old}"', f'"{new}"')
            entry = json.loads(_MOMENT.sub(stamp, text)) | {"task_id": task_id, "prev": prev}
            prev = sha256(data := json.dumps(entry).encode()).hexdigest()
            (folder / "trail" / name).write_bytes(data)
        (folder / "head.json").write_text(json.dumps({"seq": len(self.entries), "sha256": prev}))
        for path in self.board.artifacts(self.original).glob("calls/*/*"):
            target = folder / path.relative_to(self.board.tasks / self.original)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.name.endswith(".intent.json"):
                target.write_text(_MOMENT.sub(stamp, path.read_text()))
            else:
                target.hardlink_to(path)
        if not self.ended:
            self.board.notice(task_id).write_bytes(self.board.notice(self.original).read_bytes())
