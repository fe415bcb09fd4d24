"""Runs a tool against a failing mock supplier, and holds triage's verdicts to the mock's ledger.

Usage: check.py TRIAGE COMMAND...
"""

import json
import os
import socket
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

HANG, RESET, DOWN = -1, -2, -3


class Attempt(NamedTuple):
    lands: bool
    answer: int


# What the supplier does with each attempt under a reference. It ignores idempotency keys.
PLAN = {
    "RMA-101": [Attempt(True, 201)],
    "RMA-102": [Attempt(False, 429)],
    "RMA-103": [Attempt(False, 422)],
    "RMA-104": [Attempt(False, DOWN)],
    "RMA-105": [Attempt(False, 429), Attempt(True, 201)],
    "RMA-106": [Attempt(True, 500)],
    "RMA-107": [Attempt(False, 500)],
    "RMA-108": [Attempt(True, RESET)],
    "RMA-109": [Attempt(False, HANG)],
    "RMA-110": [Attempt(True, HANG), Attempt(True, 201)],
}
ledger: list[dict[str, str]] = []


class Supplier(BaseHTTPRequestHandler):
    attempt = Attempt(False, 503)

    def do_POST(self) -> None:
        lands, answer = self.attempt
        refund = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refund |= {"id": f"RF-{9000 + len(ledger)}", "status": "succeeded"}
        if lands:
            ledger.append(refund)
        if answer == HANG:
            self.rfile.read()  # Until the caller gives up.
        elif answer != RESET:
            self.reply(answer, refund if answer == 201 else {})

    def do_GET(self) -> None:
        [our_ref] = parse_qs(urlsplit(self.path).query)["our_ref"]
        self.reply(200, {"data": [refund for refund in ledger if refund["our_ref"] == our_ref]})

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def main(triage: str, tool: list[str]) -> bool:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Supplier)
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    env = os.environ | {"SUPPLIER_URL": url, "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}

    log = ""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Held but not listening, so it refuses connections.
        for our_ref, attempts in PLAN.items():
            for Supplier.attempt in attempts:
                to = f"http://127.0.0.1:{closed.getsockname()[1]}" if Supplier.attempt.answer == DOWN else url
                log += subprocess.run([*tool, to, our_ref], env=env, capture_output=True, text=True, check=True).stderr
    time.sleep(1.5)  # Past `settle`.

    def verdicts(*flags: str) -> dict[str, tuple[str, list[str]]]:
        command = [triage, "--all", "--format=json", f"--config={Path(__file__).with_name('triage.toml')}", *flags, "-"]
        report = json.loads(subprocess.check_output(command, input=log, env=env, text=True))
        return {action["our_ref"]: (action["effect"], sorted(action["receipts"])) for action in report["actions"]}

    from_log, looked_up = verdicts(), verdicts("--lookup")
    print(f"{'our_ref':9}{'ledger':14}{'from the log':18}with --lookup")
    all_right = True
    for our_ref, attempts in PLAN.items():
        receipts = [refund["id"] for refund in ledger if refund["our_ref"] == our_ref]
        truth = ["not_executed", "executed", "duplicated"][len(receipts)]
        # The log alone settles a write if each attempt was confirmed or refused. Otherwise it must stay open.
        is_told = all(answer in (201, 422, 429, DOWN) for _, answer in attempts)
        has_success = any(answer == 201 for _, answer in attempts)
        provable = truth if is_told else "maybe_duplicated" if has_success else "unknown"
        is_right = from_log[our_ref][0] == provable and looked_up[our_ref] == (truth, receipts)
        print(f"{our_ref:9}{truth:14}{from_log[our_ref][0]:18}{looked_up[our_ref][0]}{'' if is_right else '  WRONG'}")
        all_right &= is_right
    if not all_right:
        print(log, file=sys.stderr)
    return all_right


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1], sys.argv[2:]) else 1)
