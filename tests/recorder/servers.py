"""A scripted model and a supplier with a ledger, on one loopback port."""

import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# How long a tool waits for the supplier, in seconds.
PATIENCE = 1.5


@dataclass
class Scene:
    """What the model will ask for and what the supplier will do, each in order, and the orders that were made."""

    calls: list[tuple[str, Json]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    ledger: list[str] = field(default_factory=list)


class Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.scene = Scene()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self.reply(200, {"sku": self.path.rsplit("/", 1)[-1], "on_hand": 3})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/chat/completions"):
            self.complete(body)
        else:
            self.order(body)

    def order(self, body: Json) -> None:
        scene = self.server.scene
        fault = scene.faults.pop(0)
        if fault == "refuse":
            self.reply(422, {"error": "that part is no longer sold"})
            return
        receipt = f"ORD-{10000 + secrets.randbelow(90000)}"
        scene.ledger.append(receipt)
        if fault == "stall":
            time.sleep(PATIENCE + 0.5)
        else:
            self.reply(201, {"order_id": receipt, "status": "confirmed", **body})

    def complete(self, request: Json) -> None:
        calls = self.server.scene.calls
        # Some frameworks take the last word as a call of a tool of their own.
        if not calls and any(tool["function"]["name"] == "final_answer" for tool in request.get("tools", [])):
            calls.append(("final_answer", {"answer": "That is all I could do."}))
        message: Json = {"role": "assistant", "content": "That is all I could do."}
        reason = "stop"
        if calls:
            name, arguments = calls.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call_{secrets.token_hex(12)}", "type": "function", "function": function}
            message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": request["model"]}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            self.reply(200, {**head, "object": "chat.completion", "choices": [choice], "usage": usage})
            return
        chunks: list[Json] = [
            {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
            {"choices": [], "usage": usage},
        ]
        events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        self.send(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]))

    def reply(self, status: int, body: Json) -> None:
        self.send(status, "application/json", json.dumps(body))

    def send(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())
