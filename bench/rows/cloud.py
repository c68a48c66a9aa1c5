"""Request rate and throughput through a cloud tunnel, beside `ssh -R`."""

import getpass
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from rig import contenders, load, namespace, nginx
from rig.contenders import NAME, Proxy
from rig.lab import LOAD_CORE, PROXY_CORE, BenchError, Command, Lab, free_port
from rig.measure import expect_recorded, in_turns
from rig.peers import OPENSSH
from rig.report import OURS, Result
from rig.server import TUNNEL_HOST, Server

LARGE_BYTES = 1 << 20


def tunnel(lab: Lab) -> Iterator[Result]:
    backend = nginx.origin(lab)
    proxies = [_portzero(lab, backend, OURS, "https"), _portzero(lab, backend, f"{OURS}, no TLS", "http")]
    ssh = _ssh(lab, backend)
    front = contenders.nginx(lab, ssh.port, False, False, contenders.key_and_certificate(lab), LOAD_CORE)
    proxies += [replace(front, name="ssh -R behind nginx, for TLS", scheme="https"), ssh]
    sent = 0

    def rates(path: str, connections: int, per_second: int, worth: int) -> dict[str, list[float]]:
        nonlocal sent
        count = max(connections, round(per_second * lab.effort.sample_seconds))
        sent += count * (lab.effort.rounds + 1)
        jobs = {proxy.name: partial(measure_rate, lab, proxy, path, count, connections) for proxy in proxies}
        return {
            name: [rate * worth for rate in each] for name, each in in_turns(lab.effort.rounds, jobs).items()
        }

    small, large = rates("/api/status", 32, 20_000, 1), rates("/large", 8, 500, LARGE_BYTES)
    for daemon in (proxy.daemon for proxy in proxies if proxy.daemon):
        expect_recorded("requests", daemon.total("exercised_routes", "routes", "count", NAME), sent)
    yield Result("Cloud tunnel: small requests, 32 connections", "req/s", small)
    yield Result("Cloud tunnel: 1 MiB responses, 8 connections", "MB/s", large)


def measure_rate(lab: Lab, proxy: Proxy, path: str, count: int, connections: int) -> float:
    h2load: Command = ["h2load", "--h1", "-n", count, "-c", connections, f"--connect-to={proxy.address}"]
    output = load.send(lab, [*h2load, f"{proxy.scheme}://{TUNNEL_HOST}:{proxy.port}{path}"])
    rate = re.search(r"([\d.]+) req/s", output)
    if not rate or f" {count} succeeded" not in output or f"status codes: {count} 2xx" not in output:
        raise BenchError(f"{proxy.name} did not serve every request:\n{output}")
    return float(rate[1])


def _portzero(lab: Lab, backend: int, label: str, scheme: str) -> Proxy:
    server = Server(lab, backend, scheme, "--public")
    return Proxy(label, server.daemon.pid, server.port, server.daemon, scheme)


def _ssh(lab: Lab, backend: int) -> Proxy:
    if os.geteuid() == 0:
        # Started by root, sshd insists on an account and a folder to drop its privileges to.
        namespace.shield_system(lab, "/var")
        Path("/var/empty").mkdir(exist_ok=True)
        with Path("/etc/passwd").open("a") as accounts:
            accounts.write("sshd:x:65533:65533::/:/bin/false\n")
    port, forwarded, key = free_port(), free_port(), lab.folder("ssh") / "key"
    lab.run([OPENSSH / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    server = [f"AuthorizedKeysFile={key}.pub", "StrictModes=no", "PidFile=none", "PasswordAuthentication=no"]
    sshd: Command = [
        OPENSSH / "sshd",
        "-De",
        "-f",
        "/dev/null",
        "-h",
        key,
        f"-oListenAddress=127.0.0.1:{port}",
    ]
    lab.serve([*sshd, *(f"-o{option}" for option in server)], port)
    client = [
        "UserKnownHostsFile=/dev/null",
        "StrictHostKeyChecking=no",
        "IdentitiesOnly=yes",
        "BatchMode=yes",
    ]
    ssh: Command = [
        OPENSSH / "ssh",
        "-N",
        "-F",
        "none",
        "-i",
        key,
        "-c",
        "aes128-gcm@openssh.com",
        "-p",
        port,
    ]
    forward = ["-R", f"127.0.0.1:{forwarded}:127.0.0.1:{backend}", f"{getpass.getuser()}@127.0.0.1"]
    pid = lab.serve([*ssh, *(f"-o{option}" for option in client), *forward], forwarded, core=PROXY_CORE)
    return Proxy("ssh -R alone", pid, forwarded)
