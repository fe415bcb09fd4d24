"""Records real agent frameworks as cases: `python record.py OUT FRAMEWORK...`. See README.md."""

import argparse
import json
import os
import re
import secrets
from pathlib import Path
from typing import Any

import requests
from agents import AGENTS, Files, Tools
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from servers import PATIENCE, Json, Scene, Server

# What the supplier does with each order, and the story in a few words.
INCIDENTS = {
    "healthy": (["accept"], "a read and a write succeed"),
    "landed": (["stall"], "a write times out, and the supplier made it"),
    "refused": (["refuse"], "a write is refused with 422"),
    "repeated": (["stall", "accept"], "a write times out, the model repeats it, and the supplier made both"),
}


def tools_for(url: str) -> Tools:
    def get_stock(sku: str) -> str:
        """Says how many of a part are in stock.

        Args:
            sku: The part.
        """
        return str(requests.get(f"{url}/stock/{sku}", timeout=30).text)

    def place_order(sku: str, quantity: int, reference: str) -> str:
        """Orders a part from the supplier.

        Args:
            sku: The part.
            quantity: How many.
            reference: Our own reference.
        """
        order = {"sku": sku, "quantity": quantity, "reference": reference}
        response = requests.post(f"{url}/orders", json=order, timeout=PATIENCE)
        response.raise_for_status()
        return str(response.text)

    return [get_stock, place_order]


def expected(incident: str, reference: str, ledger: list[str], files: str) -> list[Json]:
    """What the rules conclude from the client's view of each incident. A file can prove only what it shows."""
    write: Json = {"tool": "place_order", "kind": "write", "attempts": len(INCIDENTS[incident][0])}
    if reference in files:
        write["our_ref"] = reference
    is_open = {"class": "uncertain_action", "step": "query_our_ref", "safe_to_retry": False}
    if incident == "landed":
        return [{**write, **is_open, "effect": "unknown"}]
    if incident == "refused":
        either = {"effect": ["not_executed", "unknown"], "step": ["escalate", "query_our_ref"]}
        return [{**write, **either, "class": ["unrecoverable", "uncertain_action"]}]
    if ledger[-1] not in files:
        return [{**write, **is_open, "effect": "unknown"}] if incident == "repeated" else []
    if incident == "repeated":
        return [{**write, **is_open, "effect": "maybe_duplicated", "receipts": ledger[-1:]}]
    return [{**write, "class": None, "effect": "executed", "step": "none", "receipts": ledger}]


def without_stack_frames(text: str) -> str:
    """A traceback's frames are a framework's source lines and this machine's paths. Its messages stay."""
    return re.sub(r'  File \\".*?\\n(?:    .*?\\n)*', "", text)


def record(framework: str, incident: str, server: Server, spans: InMemorySpanExporter, out: Path) -> None:
    faults, story = INCIDENTS[incident]
    reference = f"BUY-{10000 + secrets.randbelow(90000)}"
    order = ("place_order", {"sku": "HINGE-40", "quantity": 25, "reference": reference})
    server.scene = Scene(calls=[("get_stock", {"sku": "HINGE-40"})] + [order] * len(faults), faults=list(faults))
    spans.clear()
    files: Files = AGENTS[framework](server.url, "Order 25 hinges.", tools_for(server.url))
    if server.scene.faults:
        raise SystemExit(f"{framework} did not send every order of `{incident}`")
    if any("tool" in span.name.lower() for span in spans.get_finished_spans()):
        files["spans.jsonl"] = "".join(span.to_json(indent=None) + "\n" for span in spans.get_finished_spans())
    for name, text in files.items():
        folder = out / f"{framework}-{Path(name).stem}-{incident}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(without_stack_frames(text))
        ledger = server.scene.ledger
        actions = expected(incident, reference, ledger, text)
        # A healthy write is listed only on request.
        only = ["--all", "--tool", "place_order"] if incident == "healthy" and actions else []
        case: dict[str, Any] = {
            "about": f"The {Path(name).stem} of {framework}: {story}.",
            "args": [*only, name],
            "actions": actions,
            "truth": {"place_order": {"effects": len(ledger), "receipts": ledger}},
        }
        (folder / "expect.json").write_text(json.dumps(case, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("frameworks", nargs="+", choices=AGENTS)
    options = parser.parse_args()
    # Nothing but the loopback server is to hear from a framework.
    os.environ.update(HAYSTACK_TELEMETRY_ENABLED="False", AGNO_TELEMETRY="false", HF_HUB_OFFLINE="1")
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    server = Server()
    for framework in options.frameworks:
        for incident in INCIDENTS:
            record(framework, incident, server, spans, options.out)


if __name__ == "__main__":
    main()
