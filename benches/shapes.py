"""Writes a folder of logs in one shape, and `expect.json`: triage's arguments and the verdicts that it must give."""

from __future__ import annotations

import csv
import gzip
import heapq
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import IO, NamedTuple

import layouts
import traffic
from layouts import Line
from traffic import Attempt
from workload import FIRST_MILLISECOND

EXPORT_ROWS_PER_MEGABYTE = 2000


class Shape(NamedTuple):
    layout: type[layouts.Layout]
    target: float  # the most time that triage may take, as a share of DuckDB's
    sql: str
    in_turn: bool = False
    outage: float = 0
    has_export: bool = False


SHAPES = {
    "k8s": Shape(layouts.Containers, 1, "k8s"),
    "hop-ids": Shape(layouts.OwnIds, 1, "hop-ids"),
    "storm": Shape(layouts.Services, 3, "hop-ids", outage=0.22),
    "otlp": Shape(layouts.Spans, 1, "otlp"),
    "transcripts": Shape(layouts.Transcripts, 1, "transcripts", in_turn=True),
    "wire": Shape(layouts.Frames, 1, "wire", in_turn=True),
    "export": Shape(layouts.Services, 1, "export", has_export=True),
    "prose": Shape(layouts.Prose, 2, "prose", in_turn=True),
}


def verdict(shape: Shape, attempts: list[Attempt]) -> dict[str, object]:
    """What the rules conclude from as much of a planted incident as this shape shows."""
    shows_late = shape.layout is not layouts.Transcripts
    receipts = [attempt.receipt for attempt in attempts if attempt.landed and (shows_late or not attempt.timed_out)]
    if len(receipts) == len(attempts):
        effect, step = "executed" if len(receipts) == 1 else "duplicated", "reconcile"
    else:
        effect, step = "maybe_duplicated" if receipts else "unknown", "query_our_ref"
    return {
        "our_ref": None if shape.layout is layouts.Prose else attempts[0].intent.reference,
        "kind": "write",
        "class": "uncertain_action",
        "effect": effect,
        "step": step,
        "safe_to_retry": False,
        "receipts": receipts,
    }


def write_export(path: Path, random: Random, records: list[Attempt], rows: int) -> None:
    """The supplier's records, led by enough from before the logs to make up the rows."""
    earlier = (
        traffic.new_attempt(
            random,
            traffic.new_intent(random, age, traffic.INVOICE)._replace(reference=f"AR-25-{age:07}"),
            "answered",
            FIRST_MILLISECOND - 7000 * age,
        )
        for age in range(rows - len(records), 0, -1)
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["ID", "Type", "External ID", "Customer", "Amount", "Currency", "Status", "Created"])
        for period in (earlier, sorted(records, key=lambda record: record.served)):
            for record in period:
                _, tool, *details = record.intent
                status = "paid" if tool is traffic.PAYOUT else "open"
                table.writerow([record.receipt, tool.record, *details, status, layouts.stamp(record.served)])


def make(folder: Path, name: str, megabytes: int, seed: int) -> None:
    """The size is that of the logs unpacked; an export comes on top."""
    shape, random = SHAPES[name], Random(seed)
    layout = shape.layout(random)
    verdicts: list[dict[str, object]] = []
    records: list[Attempt] = []
    size = 0

    def lines() -> Iterator[Line]:
        waiting: list[Line] = []
        day = traffic.actions(random, lambda: size / megabytes / 1e6, in_turn=shape.in_turn, outage=shape.outage)
        for attempts, is_planted in day:
            while waiting and waiting[0].at < attempts[0].sent:
                yield heapq.heappop(waiting)
            for attempt in attempts:
                for line in layout.lines(attempt):
                    heapq.heappush(waiting, line)
                if shape.has_export and attempt.landed and attempt.intent.tool.record:
                    records.append(attempt)
            if is_planted:
                verdicts.append(verdict(shape, attempts))
        yield from sorted(waiting)

    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, IO[str]] = {}
    with ExitStack() as stack:
        for _, file, text in layout.stored(lines()):
            if file not in files:
                path = folder / file
                files[file] = stack.enter_context(
                    gzip.open(path, "wt", 4, "utf-8") if path.suffix == ".gz" else path.open("w", encoding="utf-8")
                )
            size += files[file].write(text + "\n")
    arguments = sorted(files)
    if shape.has_export:
        write_export(folder / "records.csv", random, records, EXPORT_ROWS_PER_MEGABYTE * megabytes)
        arguments.append("records.csv")
    if shape.outage:
        arguments += ["--tool", traffic.PAYOUT.name]
    (folder / "expect.json").write_text(json.dumps({"args": arguments, "actions": verdicts}, indent=1) + "\n")
