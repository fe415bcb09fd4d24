"""Reads what a folder of logs is known to hold, and compares a report with it."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

Action = dict[str, Any]


class Case(NamedTuple):
    folder: Path
    arguments: list[str]
    planted: list[Action] | None  # None where the folder does not say


def load(folder: Path) -> Case:
    if (folder / "expect.json").exists():
        expected = json.loads((folder / "expect.json").read_text())
        return Case(folder, expected["args"], expected["actions"])
    logs = sorted(path.name for path in folder.glob("*.log"))
    if not logs:
        sys.exit(f"{folder} holds no expect.json and no .log file")
    if not (folder / "truth.json").exists():
        return Case(folder, logs, None)
    effects = json.loads((folder / "truth.json").read_text())
    return Case(folder, logs, [{"our_ref": reference, "effect": effect} for reference, effect in effects.items()])


def fits(wanted: Action, found: Action) -> bool:
    return all(
        sorted(value) == sorted(found[field]) if field == "receipts" else value == found.get(field)
        for field, value in wanted.items()
    )


def differences(planted: list[Action], reported: list[Action]) -> list[str]:
    left, missing = list(reported), []
    for wanted in planted:
        found = next((action for action in left if fits(wanted, action)), None)
        if found is None:
            missing.append(f"missing: {json.dumps(wanted)}")
        else:
            left.remove(found)
    shown = ("tool", "our_ref", "class", "effect", "step", "receipts")
    return missing + [f"not planted: {json.dumps({field: action.get(field) for field in shown})}" for action in left]
