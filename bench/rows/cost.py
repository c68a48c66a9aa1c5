"""Reading a large transcript beside ccusage, the hook's delay, and `cost lines` beside `git blame`."""

import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial

from rig import peers
from rig.lab import BenchError, Command, Lab
from rig.measure import in_turns, timed
from rig.portzero import Portzero
from rig.report import OURS, Result
from rig.transcript import Transcript

TRANSCRIPT_BYTES = 100_000_000
COMMITS, LINES_EACH = 200, 10


class Shop:
    """A repository whose cost is recorded on the local server."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.dir, daemon = lab, lab.folder("shop"), Portzero(lab)
        self.env = daemon.env
        self.git("init", "--initial-branch=main")
        self.git("commit", "--allow-empty", "--message=Start")
        daemon.run("login", "--local")
        self.portzero("cost", "enable", "--yes")
        self.transcript = Transcript(lab.scratch, self.dir)

    def run(self, command: Command, stdin: str = "") -> tuple[str, float, float]:
        """Its output, its time, and its peak memory by GNU time: `wait4` would count Python's."""
        peak = self.lab.scratch / "peak"
        words = ["/usr/bin/time", "-f", "%M", "-o", str(peak), *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(
            words,
            env=self.lab.env(self.env),
            cwd=self.dir,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        took = time.perf_counter() - start
        if done.returncode:
            raise BenchError(f"`{' '.join(words)}` failed: {done.stderr}")
        return done.stdout, took, int(peak.read_text()) * 1024

    def seconds(self, command: Command) -> float:
        return self.run(command)[1]

    def git(self, *args: str) -> str:
        return self.run(["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *args])[0]

    def portzero(self, *args: str | int) -> str:
        return self.run([self.lab.binary, *args])[0]

    def let_agent_commit(self, commits: int) -> None:
        for commit in range(commits):
            with (self.dir / "app.txt").open("a") as file:
                file.writelines(f"line {line} of commit {commit}\n" for line in range(LINES_EACH))
            self.git("add", ".")
            self.transcript.call("git commit", lambda: self.git("commit", "--message=More"))


def transcript(lab: Lab) -> Iterator[Result]:
    shop = Shop(lab)
    shop.transcript.fill(TRANSCRIPT_BYTES)
    memory: dict[str, list[float]] = {OURS: [], "ccusage": []}

    def read(name: str, command: Command, *path: str) -> float:
        # A changed file is read again from its start.
        shop.transcript.path.touch()
        output, took, peak = shop.run(command)
        tokens = json.loads(output)
        for key in path:
            tokens = tokens[key]
        if tokens != shop.transcript.output_tokens:
            raise BenchError(f"{name} counted {tokens} output tokens of {shop.transcript.output_tokens}")
        memory[name].append(peak)
        return took

    ours: Command = [lab.binary, "cost", "report", "--json"]
    theirs: Command = [peers.ccusage(), "claude", "session", "--offline", "--json"]
    jobs = {
        OURS: lambda: read(OURS, ours, "total", "tokens", "output"),
        "ccusage": lambda: read("ccusage", theirs, "totals", "outputTokens"),
    }
    yield Result(
        "A 100 MB transcript, read, priced and reported", "ms", in_turns(lab.effort.command_rounds, jobs)
    )
    yield Result("Peak memory for that", "MB", memory)

    payload = json.dumps({"transcript_path": str(shop.transcript.path), "cwd": str(shop.dir)})

    def hook() -> float:
        shop.transcript.path.touch()
        took = shop.run([lab.binary, "agents", "cost-hook"], payload)[1]
        # This waits for the detached run, which would otherwise slow the next round.
        shop.run(ours)
        return took

    yield Result("The session-end hook, for that", "ms", in_turns(lab.effort.command_rounds, {OURS: hook}))


def lines(lab: Lab) -> Iterator[Result]:
    shop = Shop(lab)
    shop.let_agent_commit(COMMITS)
    for count in (50, COMMITS * LINES_EACH):
        ours: Command = [lab.binary, "cost", "lines", "app.txt", 1, count, "--json"]
        if len(json.loads(shop.run(ours)[0])["commits"]) != count // LINES_EACH:
            raise BenchError("not every commit has its cost")
        blame: Command = ["git", "blame", f"-L1,{count}", "app.txt"]
        jobs = {OURS: partial(shop.seconds, ours), "git blame": partial(shop.seconds, blame)}
        measure = f"`cost lines`, {count} lines from {count // LINES_EACH} commits"
        yield Result(measure, "ms", in_turns(lab.effort.command_rounds, jobs))


def history(lab: Lab, commits: int) -> Iterator[Result]:
    shop = Shop(lab)
    old = (
        f"commit refs/heads/old\ncommitter Dev <dev@example.com> {1_500_000_000 + 600 * number} +0000\n"
        f"data 4\nWork\nM 644 inline src/{number % 40}/{number % 997}.txt\ndata 8\n{number:8}\n"
        for number in range(commits)
    )
    shop.run(["git", "fast-import", "--quiet"], "".join(old))
    shop.git("reset", "--hard", "old")
    shop.git("switch", "--create", "feature")
    shop.let_agent_commit(20)
    if len(json.loads(shop.portzero("cost", "branch", "--json"))["commits"]) != 20:
        raise BenchError("not every commit has its cost")
    jobs = {
        "`cost commit`": partial(shop.portzero, "cost", "commit"),
        "`cost branch`, 20 commits": partial(shop.portzero, "cost", "branch"),
        "`cost lines`": partial(shop.portzero, "cost", "lines", "app.txt", 1, 200),
        "`cost report`": partial(shop.portzero, "cost", "report"),
        "`review`": partial(shop.portzero, "review"),
    }
    size = f"{commits:,} commits"
    yield from timed(lab, jobs, size)
    timers = {
        OURS: partial(shop.seconds, [lab.binary, "cost", "branch", "main"]),
        "git rev-list": partial(shop.seconds, ["git", "rev-list", "main"]),
    }
    yield Result(f"`cost branch main`, {size}", "ms", in_turns(lab.effort.command_rounds, timers))
