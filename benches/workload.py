"""Writes the logs that the benchmark reads, and `truth.json`: the effect of each planted incident, by its reference."""

from __future__ import annotations

import heapq
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

Layout = Literal["json", "logfmt"]
Fields = dict[str, "str | int"]

HOPS = ("client", "server", "supplier")
FIRST_MILLISECOND = 1_778_457_600_000
CHATTER = ("heartbeat", "lease renewed", "queue depth sampled", "certificate still valid", "buffer pool resized")
CHATTER_PER_CALL = 11
INCIDENTS = {"unknown": 0.0008, "executed": 0.0006, "duplicated": 0.0006}


class Entry(NamedTuple):
    at: int
    hop: str
    text: str


class Logger:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.random = random.Random(7)

    def entry(self, at: int, hop: str, level: str, message: str, fields: Fields) -> Entry:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at // 1000)) + f".{at % 1000:03}Z"
        whole: Fields = {"time": stamp, "level": level, "message": message, **fields}
        if self.layout == "json":
            return Entry(at, hop, json.dumps(whole, separators=(",", ":")))
        pairs = (f'{name}="{value}"' if " " in str(value) else f"{name}={value}" for name, value in whole.items())
        return Entry(at, hop, " ".join(pairs))

    def token(self, prefix: str) -> str:
        return f"{prefix}_{self.random.getrandbits(56):014x}"

    def payment(self, at: int, intent: Fields, *, lands: bool, answered: bool, has_id: bool = True) -> Iterator[Entry]:
        call: Fields = {"tool": "send_payment", **({"call_id": self.token("call")} if has_id else {})}
        receipt: Fields = {"payment_id": self.token("pay")}
        key: Fields = {"idempotency_key": self.token("key")} if has_id else {}
        reference = {name: value for name, value in intent.items() if name == "payment_ref"}
        done = at + (self.random.randrange(30, 700) if answered else 23_000)
        yield self.entry(at, "client", "info", "sending tool call", call | intent | key)
        yield self.entry(at + 3, "server", "info", "tool call received", call | reference)
        if lands:
            request: Fields = {"method": "POST", "path": "/payments", "status": 201, "took_ms": done - at - 5}
            yield self.entry(done, "supplier", "info", "served", request | reference | receipt)
        if answered:
            yield self.entry(done + 1, "server", "info", "tool call completed", call | receipt)
            yield self.entry(done + 3, "client", "info", "tool call succeeded", call | receipt)
        else:
            yield self.entry(at + 20_000, "client", "error", "tool call failed", call | {"error": "request timed out"})

    def chatter(self, at: int) -> Iterator[Entry]:
        for number in range(CHATTER_PER_CALL):
            fields: Fields = {
                "pod": f"web-{self.random.randrange(24)}",
                "trace": f"{self.random.getrandbits(64):016x}",
                "load": self.random.randrange(400),
            }
            yield self.entry(at + 7 * number, HOPS[number % 3], "debug", self.random.choice(CHATTER), fields)


def write(folder: Path, ticks: Iterator[tuple[int, list[Entry]]]) -> None:
    """Each tick gives its time, and entries that are no earlier."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {hop: (folder / f"{hop}.log").open("w") for hop in HOPS}
    waiting: list[Entry] = []
    for now, entries in ticks:
        for entry in entries:
            heapq.heappush(waiting, entry)
        while waiting and waiting[0].at <= now:
            entry = heapq.heappop(waiting)
            files[entry.hop].write(entry.text + "\n")
    for entry in sorted(waiting):
        files[entry.hop].write(entry.text + "\n")
    for file in files.values():
        file.close()


def day(folder: Path, layout: Layout, megabytes: int) -> None:
    """Ten payments a second, of which one in 500 goes wrong."""
    logger = Logger(layout)
    truth: dict[str, str] = {}

    def ticks() -> Iterator[tuple[int, list[Entry]]]:
        size = number = 0
        while size < megabytes * 1_000_000:
            at, reference = FIRST_MILLISECOND + 100 * number, f"INV-{number:09}"
            intent: Fields = {"payment_ref": reference, "amount": logger.random.randrange(1, 900)}
            [effect] = logger.random.choices([*INCIDENTS, ""], [*INCIDENTS.values(), 1 - sum(INCIDENTS.values())])
            entries = [*logger.payment(at, intent, lands=effect != "unknown", answered=not effect), *logger.chatter(at)]
            if effect == "duplicated":
                entries += logger.payment(at + 21_000, intent, lands=True, answered=True)
            if effect:
                truth[reference] = effect
            size += sum(len(entry.text) + 1 for entry in entries)
            number += 1
            yield at, entries

    write(folder, ticks())
    (folder / "truth.json").write_text(json.dumps(truth))


def storm(folder: Path, calls: int, *, has_ids: bool) -> None:
    """Every call times out."""
    logger = Logger("json")

    def ticks() -> Iterator[tuple[int, list[Entry]]]:
        for number in range(calls):
            at = FIRST_MILLISECOND + 100 * number
            intent: Fields = {"amount": number + 1, **({"payment_ref": f"INV-{number:09}"} if has_ids else {})}
            yield at, list(logger.payment(at, intent, lands=False, answered=False, has_id=has_ids))

    write(folder, ticks())
