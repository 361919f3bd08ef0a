"""How long an event takes to reach 20 clients of `bondsmith ui`, while 50 Features run."""

import json
import selectors
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.support.measuring import compare, make_features, moment, new_user
from tests.ui.client import dashboard_command

CLIENTS, FEATURES, STEPS = 20, 50, 4
WORKER = 'sleep $((5 + $(echo "$BONDSMITH_FEATURE$BONDSMITH_STEP" | cksum | cut -d" " -f1) % 10))'


def connect(dashboard):
    """Plain sockets, so that twenty clients take little of the machine that they measure."""
    client = socket.create_connection(("127.0.0.1", dashboard.http.base_url.port))
    client.sendall(f"GET /api/events?after=now&token={dashboard.token} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
    received = b""
    while b": open" not in received:
        received += client.recv(1)
    return client


def receive(clients):
    """For each client, what came and when, until every Feature has come to rest."""
    pieces, resting = {client: [] for client in clients}, dict.fromkeys(clients, 0)
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client, selectors.EVENT_READ, bytearray())
        while min(resting.values()) < FEATURES:
            for (client, _, _, unfinished), _ in selector.select():
                whole, _, unfinished[:] = (unfinished + client.recv(2**20)).rpartition(b"\n")
                pieces[client].append((time.time(), whole))
                resting[client] += whole.count(b'"feature_rested"')
    return pieces.values()


def arrivals(pieces):
    lines = ((when, line) for when, piece in pieces for line in piece.splitlines())
    return [(when, json.loads(line[6:])) for when, line in lines if line.startswith(b"data: ")]


def main():
    steps = [
        {"name": f"s{n}", "worker": {"prompt": "prompt.md"}, "post": ["exit_zero: gate:lint"]} for n in range(STEPS)
    ]
    with new_user(WORKER, f"worker_slots = {FEATURES}") as user, ExitStack() as stack:
        names = make_features(user, FEATURES, steps)
        dashboard = stack.enter_context(dashboard_command(user))
        clients = [stack.enter_context(connect(dashboard)) for _ in range(CLIENTS)]
        with ThreadPoolExecutor() as thread:
            receiving = thread.submit(receive, clients)
            user.run("start", *names)
        received = [arrivals(pieces) for pieces in receiving.result()]
        written = sorted((name, event["seq"]) for name in names for event in user.events(name)[1:])
    assert all(sorted((event["feature"], event["seq"]) for _, event in each) == written for each in received)
    delays = [1000 * (when - moment(event)) for each in received for when, event in each]
    print(f"{len(written):,} events, each once at {CLIENTS} clients; median {statistics.median(delays):.0f} ms")
    compare(
        "95th percentile in ms, from an event's `time`, which is set before it is written",
        statistics.quantiles(delays, n=20)[-1],
        100,
    )


if __name__ == "__main__":
    main()
