"""CPU for traffic that is relayed without being parsed. The load always comes from a service."""

from collections.abc import Callable, Iterator, Sequence

from rig import contenders, load, peers, postgres
from rig.contenders import NAME, Proxy
from rig.lab import BenchError, Command, Lab, free_port, program
from rig.measure import cpu_per_unit
from rig.report import Result


def websocket(lab: Lab) -> Iterator[Result]:
    port = free_port()
    lab.serve(program("websocket", "serve", port), port)
    yield per_message(
        lab,
        "CPU per WebSocket message and its echo, 32 connections",
        contenders.http(lab, port),
        lambda proxy, count: program("websocket", "send", proxy.port, proxy.host, count),
        step=1024,
    )


def redis(lab: Lab) -> Iterator[Result]:
    port = free_port()
    lab.serve(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], port)
    yield per_message(
        lab,
        "CPU per Redis command, own port, 32 connections",
        contenders.tcp(lab, port, bulk=False),
        lambda proxy, count: ["redis-benchmark", "-p", proxy.port, "-n", count, "-c", 32, "-t", "set", "-q"],
        # redis-benchmark notices that it has finished only four times a second, so start well above that.
        step=16384,
    )


def pgbench(lab: Lab) -> Iterator[Result]:
    port, programs = postgres.start_postgres(lab), peers.postgresql()
    where: Command = ["-h", "127.0.0.1", "-U", postgres.USER, "-p"]
    lab.run([programs / "pgbench", "--initialize", *where, port, "postgres"])
    select: Command = [programs / "pgbench", "--select-only", "--no-vacuum", "--client=16"]
    yield per_message(
        lab,
        "CPU per pgbench query, own port, 16 connections",
        contenders.tcp(lab, port, bulk=False),
        lambda proxy, count: [*select, "--transactions", count // 16, *where, proxy.port, "postgres"],
        step=4096,
    )


def bulk(lab: Lab) -> Iterator[Result]:
    port = free_port()
    lab.serve(program("bulk", "serve", port), port)
    yield per_message(
        lab,
        "CPU per MiB of a TCP stream, own port",
        contenders.tcp(lab, port, bulk=True),
        lambda proxy, count: program("bulk", "fetch", proxy.port, count),
        step=64,
    )


def per_message(
    lab: Lab, measure: str, proxies: Sequence[Proxy], command: Callable[[Proxy, int], Command], step: int
) -> Result:
    def send(proxy: Proxy, count: int) -> None:
        load.send(lab, command(proxy, count), tagged=True)

    def audit(proxy: Proxy, _sent: int) -> None:
        # Messages inside a stream are not counted, so the record to check is the edge.
        if proxy.daemon and not proxy.daemon.total("observed_edges", "edges", "connections", NAME):
            raise BenchError("portzero recorded no connection from the caller")

    return Result(measure, "µs", cpu_per_unit(lab, proxies, send, audit, step))
