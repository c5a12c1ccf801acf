"""Soaks web_server behind proxy, on loopback, on both backends side by side.

Thousands of HTTP/1.1, HTTP/2 and WebSocket connections come and go, among slow and rude ones.
Each round has a surge that overloads both servers. It fails unless every answer is right, service
recovers from each surge, memory stays flat, and every descriptor is given back.
"""

import argparse
import asyncio
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from clients import FILES, PATIENCE, Clients
from servers import Server

ROUNDS = 30
SHORTEST_ROUND = 10
NUISANCES = 60
SURGE = 600
# The proxy has places for half of a surge, and the web server's stages for far fewer.
SPARE_PLACES = SURGE // 2
QUEUE = 64
LONGEST_RECOVERY = 5
CONNECTIONS_A_SECOND = 1000


class Soak:
    def __init__(self, options, web, proxy):
        self.options = options
        self.servers = [web, proxy]
        self.clients = Clients(proxy.port)
        self.recoveries = []
        self.failures = []

    async def run(self):
        idle = [server.sample().descriptors for server in self.servers]
        async with asyncio.TaskGroup() as group:
            count = self.options.connections
            # Of each twenty, one speaks HTTP/2 and one WebSocket.
            kinds = [self.clients.http2_resident, self.clients.websocket_resident]
            kinds += 18 * [self.clients.resident]
            crowd = [kinds[index % 20](index / CONNECTIONS_A_SECOND) for index in range(count)]
            crowd += [self.clients.nuisance(index / 10) for index in range(NUISANCES)]
            tasks = [group.create_task(client) for client in crowd]
            await asyncio.sleep(count / CONNECTIONS_A_SECOND)

            seconds = 60 * self.options.minutes
            rounds = min(ROUNDS, int(seconds / SHORTEST_ROUND))
            for _ in range(rounds):
                await asyncio.gather(self.overload(), asyncio.sleep(seconds / rounds))
                for server in self.servers:
                    server.samples.append(server.sample())
            for task in tasks:
                task.cancel()
        for server, descriptors in zip(self.servers, idle, strict=True):
            await self.check_gives_back(server, descriptors)

    async def overload(self):
        await self.clients.surge(SURGE)
        start = time.monotonic()
        async with asyncio.timeout(PATIENCE):
            await self.clients.served_in_a_row(5)
        self.recoveries.append(time.monotonic() - start)

    async def check_gives_back(self, server, idle):
        end = time.monotonic() + PATIENCE
        while (held := server.sample().descriptors) > idle and time.monotonic() < end:
            await asyncio.sleep(0.5)
        self.expect(held <= idle, f"{server.name} kept {held - idle} descriptors")

    def expect(self, holds, failure):
        if not holds:
            self.failures.append(failure)

    def judge_server(self, server):
        # The first third is left out, since pools and the allocator are still filling then.
        third = len(server.samples) // 3
        middle, last = server.samples[third:-third], server.samples[-third:]
        before, after = (statistics.median(one.mib for one in part) for part in (middle, last))
        self.expect(after <= 1.05 * before + 1, f"{server.name}'s memory grew")
        held = [sample.descriptors for sample in middle + last]
        self.expect(min(held) >= 0.95 * self.options.connections, f"{server.name} lost clients")
        self.expect(max(held) - min(held) <= SURGE, f"{server.name}'s descriptors were not flat")
        self.expect(server.stop() == 0, f"{server.name} did not stop cleanly: {server.log()}")
        logged = len(server.log().splitlines())
        return (
            f"{server.name}: {before:.1f} MiB in the middle third and {after:.1f} in the last, "
            f"{min(held):,} to {max(held):,} descriptors, {logged} log lines"
        )

    def judge(self):
        """Gives the lines of the report."""
        counts, slowest = self.clients.counts, max(self.recoveries)
        self.failures += [f"{count} x {fault}" for fault, count in self.clients.faults.items()]
        self.expect(counts[503] > 0, "no surge overloaded the server")
        self.expect(slowest <= LONGEST_RECOVERY, "service was slow to recover")
        return [
            f"{counts['connections']:,} connections, of which {counts['slow clients']:,} were slow "
            f"or rude and {counts['resets']:,} more ended with a reset",
            f"{counts[200]:,} requests served and {counts[503]:,} turned away",
            f"{counts['HTTP/2 requests']:,} of those were over HTTP/2, and "
            f"{counts['WebSocket messages']:,} WebSocket messages were echoed",
            f"{len(self.recoveries)} surges, after which 5 requests in a row were served in "
            f"{statistics.median(self.recoveries):.2f} s (median) and {slowest:.2f} s at worst",
            *[self.judge_server(server) for server in self.servers],
        ]


def soak_backend(options, backend):
    """Gives the report, and whether all was well."""
    with tempfile.TemporaryDirectory() as root:
        for name, content in FILES.items():
            Path(root, name).write_bytes(content)
        site = ["--root", root, "--threads", 2, "--queue", QUEUE, "--work", 0.05]
        with Server(options.examples / "web_server", backend, *site) as web:
            places = options.connections + NUISANCES + SPARE_PLACES
            route = ["--upstream", f"127.0.0.1:{web.port}", "--max-connections", places]
            with Server(options.examples / "proxy", backend, *route) as proxy:
                soak = Soak(options, web, proxy)
                asyncio.run(soak.run())
                lines = soak.judge() + [f"FAILED: {failure}" for failure in soak.failures]
                return "\n  ".join([backend, *lines]), not soak.failures


def main():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("examples", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--connections", type=int, default=8000)
    parser.add_argument("--backend", choices=["uring", "epoll"], help="only this one")
    options = parser.parse_args()
    if options.minutes < 1:
        parser.error("it takes a minute at least to tell whether memory is flat")

    # The proxy has two descriptors for each connection.
    needed = 2 * (options.connections + NUISANCES + SURGE) + 100
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < needed:
        parser.error(f"{needed} descriptors are needed, and the limit is {most}: use --connections")
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))

    backends = [options.backend] if options.backend else ["uring", "epoll"]
    with ProcessPoolExecutor(len(backends)) as pool:
        results = list(pool.map(soak_backend, [options] * len(backends), backends))
    for report, _ in results:
        print(report)
    sys.exit(0 if all(passed for _, passed in results) else 1)


if __name__ == "__main__":
    main()
