"""Saving votes as fast as 50 workers can send them, beside psiTurk and Potato."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import evalkit
from benchmarks.measure import Comparison, higher, lower
from benchmarks.serving.peers import Contender, Request, potato, psiturk
from tests.support.faults import stored_votes
from tests.support.load import Connection, Worker
from tests.support.site import running, write_study


def ours(folder: Path) -> Contender:
    file = write_study(folder, workers=50)
    evalkit.launch("s", file=file)

    async def sign_up(connection: Connection, name: str, votes: int) -> list[Request]:
        worker = Worker(name, [connection.port])
        await worker.join()
        worker.connection.close()
        return [("POST", "/api/vote", worker.ballot(position)[1]) for position in range(votes)]

    return Contender(running(file), sign_up, lambda: stored_votes(file).total())


def once(make: Callable[[Path], Contender], workers: int, votes: int) -> tuple[float, float]:
    """Return the votes a second and the p99 in ms, from a fresh server. Signing up is not timed."""
    waits = []

    async def send(connection: Connection, requests: list[Request]) -> None:
        for request in requests:
            start = time.perf_counter()
            status, content = await connection.ask(*request)
            waits.append(time.perf_counter() - start)
            if status != 200:
                raise RuntimeError(f"{request[1]} answered {status}: {content[:200]!r}")
        connection.close()

    async def main(contender: Contender) -> float:
        connections, scripts = [Connection(contender.server.port) for _ in range(workers)], []
        for number, connection in enumerate(connections):
            scripts.append(await contender.sign_up(connection, f"w{number}", votes))
            connection.close()
        start = time.perf_counter()
        await asyncio.wait_for(asyncio.gather(*map(send, connections, scripts)), 300)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as scratch:
        contender = make(Path(scratch))
        with contender.server:
            seconds = asyncio.run(main(contender))
        if contender.stored() != workers * votes:
            raise RuntimeError(f"{make.__name__} stored {contender.stored()} of {workers * votes} votes.")
    return workers * votes / seconds, float(np.percentile(waits, 99)) * 1000


def run(*, quick: bool) -> Iterator[Comparison]:
    size, rounds = ((10, 20), 1) if quick else ((50, 100), 3)
    runs = [[once(make, *size) for make in (ours, psiturk, potato)] for _ in range(rounds)]
    (rate, p99), *peers = np.median(runs, axis=0)
    rates, waits = np.transpose(peers)
    yield higher(
        "votes a second", rate, rates.max(), target=15, note="psiTurk {:.0f}, Potato {:.0f}".format(*rates)
    )
    yield lower(
        "p99 of a vote",
        p99,
        waits.min(),
        target=15,
        unit="ms",
        note="psiTurk {:.0f}, Potato {:.0f}".format(*waits),
    )
