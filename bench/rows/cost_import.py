"""The first import of a long history of sessions, and the queries that follow it."""

import json
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from rig.lab import BenchError, Lab
from rig.measure import in_turns, timed
from rig.report import OURS, Result

from rows.cost import Shop

COMMITS_PER_SESSION = 5
REQUESTS_PER_COMMIT = 20
FILE_COUNT = 400
SECONDS_PER_COMMIT = 60
USD_PER_REQUEST = 0.01
COMMITTER = "Dev <dev@example.com>"


def get_file_path(commit_index: int) -> str:
    file_index = commit_index * 7 % FILE_COUNT
    return f"src/module{file_index % 20}/file{file_index}.rs"


def get_added_line(commit_index: int) -> str:
    return f"let value_{commit_index} = compute({commit_index});\n"


def write_commits(shop: Shop, commit_count: int, start: int) -> None:
    """Makes commits that each add one line to a file of 200 or more, with their reflog."""
    contents: dict[str, str] = {}
    stream = []
    seconds = [start + (index + 1) * SECONDS_PER_COMMIT - 1 for index in range(commit_count)]
    for index, second in enumerate(seconds):
        path = get_file_path(index)
        initial = "".join(f"// line {line} of {path}\n" for line in range(200))
        contents[path] = contents.get(path, initial) + get_added_line(index)
        stream.append(
            f"commit refs/heads/work\ncommitter {COMMITTER} {second} +0000\ndata 4\nWork\n"
            f"M 644 inline {path}\ndata {len(contents[path])}\n{contents[path]}\n"
        )
    shop.run(["git", "fast-import", "--quiet"], "".join(stream))
    shop.git("reset", "--hard", "work")
    commits = shop.git("rev-list", "--reverse", "HEAD").split()
    steps = zip([commits[0], *commits], commits, seconds, strict=False)
    reflog = (f"{old} {new} {COMMITTER} {second} +0000\tcommit: Work\n" for old, new, second in steps)
    creation = f"{'0' * 40} {commits[0]} {COMMITTER} {start - 1} +0000\tclone: from origin\n"
    (shop.dir / ".git/logs/HEAD").write_text(creation + "".join(reflog))


def write_session(file: Path, cwd: Path, commit_indexes: range, start: int) -> None:
    """Writes one turn for each commit. Its requests read files, then edit one, and a person commits."""
    generator = random.Random(commit_indexes.start)
    rows = []
    for commit_index in commit_indexes:
        path = str(cwd / get_file_path(commit_index))
        read = {"name": "Read", "input": {"file_path": path}}
        edit = {"name": "Edit", "input": {"file_path": path, "new_string": get_added_line(commit_index)}}
        messages: list[dict[str, object]] = [{"role": "user", "content": "Go on"}]
        for request_index in range(REQUESTS_PER_COMMIT):
            call_id = f"{commit_index}_{request_index}"
            call = {"type": "tool_use", "id": call_id, **(edit if request_index % 5 == 4 else read)}
            reply = {"id": f"msg_{call_id}", "model": "claude-haiku-4-5", "usage": {"input_tokens": 10_000}}
            output = "x" * generator.randrange(4000)
            result = {"tool_use_id": call_id, "type": "tool_result", "content": output}
            messages.append({"role": "assistant", **reply, "content": [call]})
            messages.append({"role": "user", "content": [result]})
        for offset, message in enumerate(messages):
            at = datetime.fromtimestamp(start + commit_index * SECONDS_PER_COMMIT + offset, UTC)
            row = {"type": message["role"], "message": message, "timestamp": at.isoformat(), "cwd": str(cwd)}
            rows.append(json.dumps(row, separators=(",", ":")) + "\n")
    file.write_text("".join(rows))


def measure_import(lab: Lab, session_count: int) -> Iterator[Result]:
    shop = Shop(lab)
    commit_count = session_count * COMMITS_PER_SESSION
    start = int(time.time()) - (commit_count + 10) * SECONDS_PER_COMMIT
    write_commits(shop, commit_count, start)
    for index in range(session_count):
        commit_indexes = range(index * COMMITS_PER_SESSION, (index + 1) * COMMITS_PER_SESSION)
        write_session(shop.transcript.path.with_name(f"{index}.jsonl"), shop.dir, commit_indexes, start)
    since = datetime.fromtimestamp(start - 86_400, UTC).date().isoformat()

    def run_import() -> float:
        shop.portzero("cost", "disable", "--delete")
        seconds = shop.seconds([lab.binary, "cost", "enable", "--yes", "--since", since])
        attributed = json.loads(shop.portzero("cost", "report", "--json"))["attributed"]["cost_usd"]
        if round(attributed / USD_PER_REQUEST) != commit_count * REQUESTS_PER_COMMIT:
            raise BenchError(f"${attributed} is attributed to {commit_count} commits")
        return seconds

    size = f"{session_count:,} sessions over {commit_count:,} commits"
    yield Result("The first import", "ms", in_turns(3, {OURS: run_import}), size)
    jobs = {
        "`cost commit` after it": partial(shop.portzero, "cost", "commit"),
        "`cost branch main` after it": partial(shop.portzero, "cost", "branch", "main"),
        "`cost report` after it": partial(shop.portzero, "cost", "report"),
    }
    yield from timed(lab, jobs, size)
