"""Measures the time and memory of commands."""

from __future__ import annotations

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    words: list[str]
    folder: Path
    statuses: tuple[int, ...] = (0,)  # those that are no failure


class Cost(NamedTuple):
    seconds: list[float]
    mebibytes: float

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        spread = f"({min(self.seconds):.3f} to {max(self.seconds):.3f})"
        return f"{self.median:7.3f} s {spread:20} {self.mebibytes:6.0f} MiB"


def run_once(command: Command, rest: float) -> tuple[float, float]:
    """A child's peak memory starts at its parent's, so GNU time, which is small, stands between."""
    time.sleep(rest)
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "--format=%M", f"--output={peak.name}", *command.words]
        began = time.perf_counter()
        ended = subprocess.run(timed, cwd=command.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - began
        if ended.returncode not in command.statuses:
            sys.exit(f"{command.folder}: {shlex.join(command.words)} exited with {ended.returncode}\n{ended.stderr}")
        return seconds, int(peak.read()) / 1024


def race(commands: dict[str, Command], runs: int, rest: float = 0) -> dict[str, Cost]:
    """The commands take turns, after one round that warms the cache."""
    rounds = [{name: run_once(command, rest) for name, command in commands.items()} for _ in range(runs + 1)][1:]
    return {name: Cost([turn[name][0] for turn in rounds], max(turn[name][1] for turn in rounds)) for name in commands}


def show(title: str, costs: dict[str, Cost], base: str | None = None) -> None:
    print(title)
    for name, cost in costs.items():
        ratio = f" {cost.median / costs[base].median:6.2f} x {base}" if base in costs and name != base else ""
        print(f"  {name:8} {cost}{ratio}", flush=True)
