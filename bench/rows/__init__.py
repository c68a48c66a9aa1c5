"""The rows of the benchmark. A row takes a fresh `Lab` and yields lines of the table."""

from collections.abc import Callable, Iterable
from functools import partial

from rig.lab import Lab
from rig.report import Result

from rows import (
    cloud,
    commands,
    containers,
    cost,
    cost_import,
    discovery,
    feedback,
    https,
    idle,
    latency,
    names,
    real_names,
    reports,
    requests,
    streams,
)

ROWS: dict[str, Callable[[Lab], Iterable[Result]]] = {
    "small": requests.small,
    "browser": requests.browser,
    "large": requests.large,
    "post": requests.post,
    "connect": requests.connect,
    "latency": latency.p99,
    "http2": requests.http2,
    "websocket": streams.websocket,
    "redis": streams.redis,
    "pgbench": streams.pgbench,
    "bulk": streams.bulk,
    "https": https.http2,
    "wss": https.websocket,
    "real-names": real_names.small,
    "resolvable": real_names.resolvable,
    "cloud": cloud.tunnel,
    "first-reply": partial(discovery.first_reply, processes=1000),
    "first-reply-10k": partial(discovery.first_reply, processes=10_000),
    "commands": partial(commands.commands, tunnels=10),
    "commands-500": partial(commands.commands, tunnels=500),
    "stopped-names": partial(names.measure_stopped_names, name_count=300),
    "stopped-names-3k": partial(names.measure_stopped_names, name_count=3000),
    "logs": partial(names.measure_redacted_logs, line_count=100),
    "logs-1k": partial(names.measure_redacted_logs, line_count=1000),
    "idle": partial(idle.idle, processes=1000, tunnels=10),
    "idle-10k": partial(idle.idle, processes=10_000, tunnels=500),
    "reports": partial(reports.reports, routes=10_000),
    "reports-100k": partial(reports.reports, routes=100_000),
    "feedback": partial(feedback.threads, count=1000),
    "feedback-10k": partial(feedback.threads, count=10_000),
    "history": partial(cost.history, commits=10_000),
    "history-100k": partial(cost.history, commits=100_000),
    "import-100": partial(cost_import.measure_import, session_count=100),
    "import": partial(cost_import.measure_import, session_count=1000),
    "import-10k": partial(cost_import.measure_import, session_count=10_000),
    "idle-containers": containers.idle,
    "container-reply": containers.first_reply,
    "transcript": cost.transcript,
    "cost-lines": cost.lines,
}
