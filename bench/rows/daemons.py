"""`publish` and `unpublish` with many connected daemons, on SQLite and on two PostgreSQL replicas."""

import json
import resource
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rig import nginx, peers, postgres
from rig.contenders import NAME, Proxy
from rig.lab import BENCH, Command, Lab, free_port
from rig.measure import elapsed, in_turns
from rig.page import fetch
from rig.portzero import Portzero
from rig.report import OURS, Result
from rig.server import DOMAIN, TUNNEL_HOST, USER
from rig.usage import cpu_seconds, resident_bytes

from rows.cloud import measure_rate

MAX_USER_COUNT = 1000
CONNECT_TIMEOUT_SECONDS = 600
REPLICAS = "two replicas on PostgreSQL"


@dataclass(frozen=True)
class Deployment:
    data: Path
    ports: list[int]
    pids: list[int]
    # A real daemon, connected to the first replica.
    daemon: Portzero


def measure_publish(lab: Lab, daemon_count: int) -> Iterator[Result]:
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    backend = nginx.origin(lab)
    deployments = {OURS: _start_deployment(lab, backend, 1), REPLICAS: _start_deployment(lab, backend, 2)}
    simulators = [_connect_daemons(lab, each, daemon_count - 1) for each in deployments.values()]
    size = f"{daemon_count:,} daemons"

    def time_command(deployment: Deployment, setup: str, command: str) -> float:
        deployment.daemon.run(setup, NAME)
        return elapsed(partial(deployment.daemon.run, command, NAME))

    for setup, command in ("unpublish", "publish"), ("publish", "unpublish"):
        jobs = {name: partial(time_command, each, setup, command) for name, each in deployments.items()}
        yield Result(f"`{command}`", "ms", in_turns(lab.effort.command_rounds, jobs), size)

    def sum_cpu(deployment: Deployment) -> float:
        return sum(map(cpu_seconds, deployment.pids))

    seconds = lab.effort.idle_seconds
    before = {name: sum_cpu(each) for name, each in deployments.items()}
    time.sleep(seconds)
    idle = {name: [(sum_cpu(each) - before[name]) / seconds] for name, each in deployments.items()}
    yield Result("The server's idle CPU", "%", idle, size)
    memory = {name: [float(sum(map(resident_bytes, each.pids)))] for name, each in deployments.items()}
    yield Result("The server's memory", "MB", memory, size)
    for pid in simulators:
        # This raises if the simulator has exited, which it does when any link closes.
        cpu_seconds(pid)


def measure_relay(lab: Lab) -> Iterator[Result]:
    deployment = _start_deployment(lab, nginx.origin(lab), 2)
    deployment.daemon.run("publish", NAME, "--public")
    names = [OURS, "at the replica without the daemon"]
    proxies = [Proxy(*each) for each in zip(names, deployment.pids, deployment.ports, strict=True)]
    count = round(10_000 * lab.effort.sample_seconds)
    jobs = {proxy.name: partial(measure_rate, lab, proxy, "/api/status", count, 32) for proxy in proxies}
    yield Result("Two replicas: small requests, 32 connections", "req/s", in_turns(lab.effort.rounds, jobs))


def _start_deployment(lab: Lab, backend: int, replica_count: int) -> Deployment:
    data = lab.folder("cloud")
    ports = [free_port() for _ in range(replica_count)]
    url = f"http://{DOMAIN}:{ports[0]}"
    serve: Command = [lab.binary, "cloud", "serve", "--data", data, "--url", url, "--tunnel-domain", DOMAIN]
    if replica_count > 1:
        database_url = f"postgres://{postgres.USER}@127.0.0.1:{postgres.start_postgres(lab)}/postgres"
        serve = [*serve, "--database-url", database_url]
    pids = [lab.serve([*serve, "--listen", f"127.0.0.1:{port}"], port) for port in ports]
    for port in ports:
        fetch(f"http://{DOMAIN}:{port}/health")
    daemon = Portzero(lab)
    daemon.run("login", "--server", url, "--token", _create_token(lab, data, USER))
    daemon.run("add", NAME, backend)
    share_link = daemon.run("publish", NAME)
    fetch(f"http://{TUNNEL_HOST}:{ports[-1]}/", {"X-PZ-Key": share_link.strip().rpartition("=")[2]})
    return Deployment(data, ports, pids, daemon)


def _create_token(lab: Lab, data: Path, user: str) -> str:
    return lab.run([lab.binary, "cloud", "user", "add", user, "--token", "--data", data]).strip()


def _connect_daemons(lab: Lab, deployment: Deployment, count: int) -> int:
    """Returns the pid of the process that simulates them, once all have published a name."""
    users = [f"user{index}" for index in range(min(count, MAX_USER_COUNT))]
    tokens_file, ready_file = deployment.data / "tokens.json", deployment.data / "ready"
    tokens_file.write_text(json.dumps({user: _create_token(lab, deployment.data, user) for user in users}))
    script = BENCH / "programs" / "daemons.mjs"
    pid = lab.start([peers.NODE, script, count, tokens_file, ready_file, *deployment.ports])
    lab.until(ready_file.exists, f"{count} daemons to connect", CONNECT_TIMEOUT_SECONDS)
    return pid
