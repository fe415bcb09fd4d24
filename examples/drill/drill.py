"""Stages a lost reply, then checks what `triage` makes of the logs. Usage: drill.py TRIAGE FOLDER."""

import asyncio
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from client import place_order
from supplier import Supplier

CONFIG = """\
[tools.place_order]
owner = "purchasing-oncall"
settle = "0s"  # this supplier shows an order as soon as it commits

[tools.place_order.lookup]
url = "{supplier}/orders?our_ref={{our_ref}}"
items = "/orders"
id = "/id"
"""


def check(title: str, command: list[str], folder: Path, expected: dict[str, object]) -> bool:
    """Shows the screen that an engineer would see, and compares the JSON report with `expected`."""
    environment = {**os.environ, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    print(f"\n=== {title}\n$ triage {' '.join(command[1:])}\n", flush=True)
    subprocess.run(command, cwd=folder, env=environment, check=True)

    scripted = [*command, "--format", "json", "--exit-code"]
    run = subprocess.run(scripted, cwd=folder, env=environment, capture_output=True, check=False)
    actions: list[dict[str, object]] = json.loads(run.stdout)["actions"]
    found = {**(actions[0] if actions else {}), "actions": len(actions), "exit_code": run.returncode}
    advice = found.get("advice")
    note = advice.get("handover") if isinstance(advice, dict) else None
    found["handed_over"] = [line for line in str(note).splitlines() if line.startswith(("Owner:", "our_ref:", "Keys:"))]
    wrong = [name for name, value in expected.items() if found.get(name) != value]
    for name in wrong:
        print(f"FAILED: {name} is {found.get(name)!r}, and should be {expected[name]!r}")
    return not wrong


def drill(triage: str, folder: Path, supplier: Supplier) -> bool:
    our_ref, key = f"req-{uuid.uuid4().hex[:8]}", str(uuid.uuid4())
    asyncio.run(place_order(supplier.url, our_ref, key, folder))
    if len(supplier.ledger) != 1:
        sys.exit(f"the supplier should hold one order, and holds {len(supplier.ledger)}; see {folder / 'server.log'}")
    (folder / "triage.toml").write_text(CONFIG.format(supplier=supplier.url))

    from_logs = [triage, "client.log", "server.log", "--tz", "local"]
    with_lookup = [*from_logs, "--lookup"]
    always = {"actions": 1, "class": "uncertain_action", "our_ref": our_ref, "keys": [key], "safe_to_retry": False}
    unknown = {**always, "effect": "unknown", "step": "query_our_ref", "exit_code": 12}
    found = {**always, "effect": "executed", "step": "reconcile", "exit_code": 13, "receipts": [supplier.ledger[0]["id"]]}
    note = ["Owner: purchasing-oncall", f"our_ref: {our_ref}", f"Keys: {key}"]
    escalated = {**always, "effect": "unknown", "step": "escalate", "exit_code": 14, "handed_over": note}

    results = [
        check("The logs cannot tell whether the order landed", from_logs, folder, unknown),
        check("A lookup finds the one order", with_lookup, folder, found),
    ]
    supplier.search_is_up = False
    results.append(check("With the lookup down, it escalates with the key", with_lookup, folder, escalated))
    print(f"\n{sum(results)} of {len(results)} outcomes are right. Orders in the ledger: {len(supplier.ledger)}.")
    return all(results) and len(supplier.ledger) == 1


def main() -> int:
    triage, folder = sys.argv[1], Path(sys.argv[2])
    with Supplier() as supplier:
        supplier.start()
        passed = drill(triage, folder, supplier)
        supplier.shutdown()
    print(f"The logs are in {folder}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
