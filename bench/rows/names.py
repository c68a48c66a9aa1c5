"""Commands beside many stopped names, and redacted logs."""

import os
import signal
import socket
from collections.abc import Iterator
from itertools import count

from rig.crowd import SLEEP
from rig.lab import BenchError, Lab, program
from rig.measure import elapsed, in_turns
from rig.portzero import Portzero
from rig.report import OURS, Result

NAMES_PER_PROCESS = 300
LOG_LINE = (
    'level=info msg="GET /api/orders/1042 200" db=postgres://app:hunter2@db/shop trace=4bf92f3577b34da6'
)


def measure_stopped_names(lab: Lab, name_count: int) -> Iterator[Result]:
    daemon = Portzero(lab)
    for first_index in range(0, name_count, NAMES_PER_PROCESS):
        names = [f"old-{first_index + offset}" for offset in range(NAMES_PER_PROCESS)]
        with socket.create_server(("127.0.0.1", 0)) as listener:
            pid = lab.start(SLEEP, {"PZ_TUNNEL": ",".join(names)}, keep=[listener.fileno()])
        daemon.run("wait", names[0])
        os.kill(pid, signal.SIGKILL)
    lab.until(lambda: f"Stopped names: {name_count} " in daemon.run("inspect"), "the names to stop")
    new_names = (f"new-{index}" for index in count())

    def measure_first_reply() -> float:
        name = next(new_names)
        return float(lab.run(program("first_reply", daemon.port, f"{name}.localhost"), {"PZ_TUNNEL": name}))

    jobs = {
        "`listen` to first reply": measure_first_reply,
        "`inspect --all`": lambda: elapsed(lambda: daemon.run("inspect", "--all")),
        "`url` of a stopped name": lambda: elapsed(lambda: daemon.run("url", "old-0")),
    }
    for measure, samples in in_turns(lab.effort.command_rounds, jobs).items():
        yield Result(measure, "ms", {OURS: samples}, f"{name_count:,} names")


def measure_redacted_logs(lab: Lab, line_count: int) -> Iterator[Result]:
    daemon = Portzero(lab)
    daemon.run("run", "--name", "api", "--", "sh", "-c", f'yes "$0" | head -n {line_count}', LOG_LINE)

    def read_redacted() -> None:
        with daemon.mcp("service_logs", {"domain": "api", "lines": line_count}) as result:
            if not result["lines"] or any("hunter2" in line for line in result["lines"]):
                raise BenchError(f"service_logs did not redact its lines: {result['lines'][:1]}")

    jobs = {
        OURS: lambda: elapsed(read_redacted),
        "`logs`, not redacted": lambda: elapsed(lambda: daemon.run("logs", "api", "-n", line_count)),
    }
    yield Result(
        "MCP's `service_logs`", "ms", in_turns(lab.effort.command_rounds, jobs), f"{line_count:,} lines"
    )
