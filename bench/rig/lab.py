"""One row's surroundings: a scratch folder, two cores, and processes that end with the row."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
CORES = sorted(os.sched_getaffinity(0))
# First and last, because neighbours are often two threads of one core.
LOAD_CORE, PROXY_CORE = CORES[0], CORES[-1]

Command = Sequence[str | int | Path]
Env = Mapping[str, str]


class BenchError(Exception):
    """A row cannot give an honest figure."""


@dataclass(frozen=True)
class Effort:
    rounds: int
    sample_seconds: float
    command_rounds: int
    idle_seconds: float


FULL = Effort(rounds=5, sample_seconds=0.6, command_rounds=21, idle_seconds=30)
QUICK = Effort(rounds=1, sample_seconds=0.1, command_rounds=3, idle_seconds=2)


@dataclass
class Lab:
    binary: Path
    effort: Effort
    scratch: Path
    cleanup: ExitStack

    def folder(self, prefix: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=prefix, dir=self.scratch))

    def env(self, extra: Env | None = None) -> dict[str, str]:
        """Nothing is inherited, so no contender sees the user's home, tags or proxy settings."""
        return {"PATH": PATH, "HOME": str(self.scratch), **(extra or {})}

    def start(self, command: Command, env: Env | None = None, keep: Sequence[int] = ()) -> int:
        """Starts a process for the rest of the row, with the descriptors in `keep`, and gives its pid."""
        with (self.scratch / "output").open("ab") as output:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=self.env(env),
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=keep,
                start_new_session=True,
            )
        self.cleanup.callback(_end, process)
        return process.pid

    def serve(self, command: Command, port: int, env: Env | None = None, core: int = LOAD_CORE) -> int:
        """Starts a server on one core, and gives its pid once it listens."""
        pid = self.start(["taskset", "-c", core, *command], env)
        self.until(lambda: _accepts(port), f"{command[0]} to listen on port {port}")
        return pid

    def run(self, command: Command, env: Env | None = None, allow: Sequence[int] = (0,)) -> str:
        """Runs a command to its end and gives its output."""
        words = [str(word) for word in command]
        try:
            done = subprocess.run(
                words,
                env=self.env(env),
                cwd=self.scratch,
                input="",
                capture_output=True,
                text=True,
                timeout=60,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise BenchError(str(error)) from error
        if done.returncode not in allow:
            raise BenchError(f"`{' '.join(words)}` exited with {done.returncode}: {done.stderr}{done.stdout}")
        return done.stdout

    def until(self, condition: Callable[[], bool], what: str, timeout_seconds: float = 20) -> None:
        deadline = time.monotonic() + timeout_seconds
        while not condition():
            if time.monotonic() > deadline:
                output = (self.scratch / "output").read_text(errors="replace")
                raise BenchError(f"gave up waiting for {what}\n{output[-2000:]}")
            time.sleep(0.01)


@contextmanager
def open_lab(binary: Path, effort: Effort) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="pz-bench-") as scratch, ExitStack() as cleanup:
        yield Lab(binary, effort, Path(scratch), cleanup)


def program(name: str, *args: str | int | Path) -> Command:
    """The command that runs one of the scripts in programs/."""
    return [sys.executable, "-S", BENCH / "programs" / f"{name}.py", *args]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
