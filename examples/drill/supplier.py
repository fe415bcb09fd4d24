"""A supplier on loopback that commits each order and then drops its reply."""

import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

Order = dict[str, object]


class Supplier(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.ledger: list[Order] = []
        self.search_is_up = True
        self.url = f"http://127.0.0.1:{self.server_port}"

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Supplier

    def do_POST(self) -> None:
        order: Order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.ledger.append({"id": f"ORD-{7001 + len(self.server.ledger)}", **order})
        # The fault: the order exists, and the connection closes with no answer.
        self.close_connection = True

    def do_GET(self) -> None:
        if not self.server.search_is_up:
            self.reply(HTTPStatus.SERVICE_UNAVAILABLE, {"error": "search is down"})
            return
        wanted = parse_qs(urlsplit(self.path).query).get("our_ref", [])
        self.reply(HTTPStatus.OK, {"orders": [order for order in self.server.ledger if order["our_ref"] in wanted]})

    def reply(self, status: HTTPStatus, body: dict[str, object]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        """As in most incidents, the supplier's log is not ours to read."""
