"""The lines that an attempt leaves in each kind of log."""

from __future__ import annotations

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from http import HTTPStatus
from random import Random
from typing import NamedTuple

from traffic import TIMEOUT, Attempt, base62, uuid4

HOST = "https://billing.example.net"
UPKEEP = (
    "event loop lag sampled",
    "feature flags unchanged",
    "rotated access log segment",
    "evicted stale tax rates",
    "readiness probe answered",
    "gc pause recorded",
    "renewed leader lease",
)
MUSINGS = (
    "The statement for this customer lists two deliveries that have not been billed yet.",
    "Before going on I should compare the currency on the contract with the one in the spreadsheet.",
    "Last month's run failed on a rounding difference, so I am keeping both decimals.",
    "Finance asked for one document per delivery rather than a monthly total.",
    'The note in the "Terms" column says net 30, which matches the account.',
    "Here is what remains:\n\n- check the balance\n- bill the open items\n- pay out the commission",
    "That row looks complete, and nothing in it needs approval.",
)

compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


class Line(NamedTuple):
    at: int
    file: str
    text: str


@lru_cache(maxsize=256)
def whole_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def stamp(at: int) -> str:
    return f"{whole_second(at // 1000)}.{at % 1000:03}Z"


class Layout:
    def __init__(self, random: Random) -> None:
        self.random = random

    def lines(self, attempt: Attempt) -> Iterator[Line]:
        """None is earlier than the attempt."""
        raise NotImplementedError

    def stored(self, lines: Iterator[Line]) -> Iterator[Line]:
        """What becomes of the lines, now in order of time, on their way to the disk."""
        return lines


class Services(Layout):
    """JSON lines from an agent, its MCP server and the supplier's gateway, with one id for a call."""

    def ids(self) -> list[str]:
        return [uuid4(self.random)] * 3

    def line(self, at: int, service: str, level: str, message: str, fields: str) -> Line:
        text = f'{{"timestamp":"{stamp(at)}","severity":"{level}","message":"{message}",{fields}}}'
        return Line(at, f"{service}.log", text)

    def lines(self, attempt: Attempt) -> Iterator[Line]:
        def log(at: int, service: str, level: str, message: str, **fields: object) -> Line:
            return self.line(at, service, level, message, compact(fields)[1:-1])

        agent_id, server_id, gateway_id = self.ids()
        tool, sent, served, reference = attempt.intent.tool, attempt.sent, attempt.served, attempt.reference()
        agent = {"requestId": agent_id, "toolName": tool.name}
        server = {"requestId": server_id, "toolName": tool.name}
        yield log(sent, "agent", "INFO", "Invoking tool", **agent, arguments=attempt.arguments())
        yield log(sent + 3, "mcp-server", "INFO", "Handling tool call", **server, **reference)
        if attempt.fate != "dropped":
            request = {"requestId": gateway_id, "method": attempt.method, "path": tool.path, "status": attempt.status}
            body = attempt.result() if attempt.landed else {}
            yield log(served, "gateway", "INFO", "Request handled", **request, **reference, **body)
        if attempt.timed_out:
            error = f"TimeoutError: no response after {TIMEOUT} ms"
            yield log(attempt.ended, "agent", "ERROR", "Tool invocation failed", **agent, error=error)
        elif attempt.landed:
            result, took = attempt.result(), served - sent
            yield log(served + 3, "mcp-server", "INFO", "Tool call succeeded", **server, result=result, elapsedMs=took)
            yield log(attempt.ended, "agent", "INFO", "Tool invocation succeeded", **agent, result=result)
        else:
            error = "upstream answered 502 Bad Gateway"
            yield log(served + 3, "mcp-server", "ERROR", "Tool call failed", **server, error=error)
            yield log(attempt.ended, "agent", "ERROR", "Tool invocation failed", **agent, error=error)
        bits = self.random.getrandbits
        for service in ("agent", "mcp-server", "gateway") * 3:
            fields = f'"pod":"{service}-7d9f-{bits(3)}","heapMb":{bits(12) / 10},"tick":"{bits(48):012x}"'
            yield self.line(sent + bits(7), service, "DEBUG", self.random.choice(UPKEEP), fields)


class OwnIds(Services):
    """Each service makes up its own id, so only the reference ties them."""

    def ids(self) -> list[str]:
        return [uuid4(self.random), base62(self.random, 21), f"{self.random.getrandbits(128):032x}"]


class Containers(Services):
    """The services' lines behind the prefix of a container runtime, rotated and gzipped."""

    def stored(self, lines: Iterator[Line]) -> Iterator[Line]:
        for at, file, text in lines:
            stream = "stderr" if '"ERROR"' in text else "stdout"
            yield Line(at, f"{file}.gz", f"{stamp(at)[:-1]}{self.random.randrange(10**6):06}Z {stream} F {text}")


class Prose(Layout):
    """Sentences from Python's logging, with nothing that names a call."""

    def lines(self, attempt: Attempt) -> Iterator[Line]:
        def log(at: int, service: str, logger: str, level: str, message: str) -> Line:
            moment = f"{whole_second(at // 1000).replace('T', ' ')},{at % 1000:03}"
            return Line(at, f"{service}.log", f"{moment} - {logger} - {level} - {message}")

        tool, sent, served = attempt.intent.tool, attempt.sent, attempt.served
        start = f"Executing tool {tool.name} with args {attempt.arguments(with_ids=False)}"
        success = f"Tool {tool.name} succeeded in {(served - sent) / 1000:.2f}s: {attempt.result()}"
        yield log(sent, "agent", "billing.runner", "INFO", start)
        yield log(sent + 3, "mcp-server", "ledger.handlers", "INFO", start)
        if attempt.landed:
            status = f"HTTP/1.1 {attempt.status} {HTTPStatus(attempt.status).phrase}"
            yield log(served, "mcp-server", "httpx", "INFO", f'HTTP Request: {attempt.method} {HOST}{tool.path} "{status}"')
            yield log(served + 3, "mcp-server", "ledger.handlers", "INFO", success)
        if attempt.timed_out:
            failure = f"Tool {tool.name} timed out after {TIMEOUT // 1000}s"
            yield log(attempt.ended, "agent", "billing.runner", "ERROR", failure)
        else:
            yield log(attempt.ended, "agent", "billing.runner", "INFO", success)
        bits = self.random.getrandbits
        for service in ("agent", "mcp-server") * 5:
            message = f"{self.random.choice(UPKEEP)} (worker {bits(3)}, {bits(10) / 10} ms)"
            yield log(sent + bits(7), service, "runtime.monitor", "DEBUG", message)


class Frames(Layout):
    """The JSON-RPC frames of six desktop clients. Each connection numbers its requests afresh."""

    REQUESTS_PER_CONNECTION = 55

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.requests: Counter[str] = Counter()

    def lines(self, attempt: Attempt) -> Iterator[Line]:
        file = f"desk-{attempt.intent.number % 6}.log"

        def frame(at: int, sender: str, **body: object) -> Line:
            message = compact({**body, "jsonrpc": "2.0"})
            return Line(at, file, f"{stamp(at)} [ledger] [info] Message from {sender}: {message}")

        sent, number = attempt.sent, self.requests[file] % self.REQUESTS_PER_CONNECTION + 1
        self.requests[file] += 1
        if number == 1:
            terms = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}
            client, server = {"name": "billing-desk", "version": "0.14.2"}, {"name": "ledger", "version": "3.2.0"}
            yield frame(sent, "client", method="initialize", params={**terms, "clientInfo": client}, id=0)
            yield frame(sent + 4, "server", id=0, result={**terms, "serverInfo": server})
            yield frame(sent + 6, "client", method="notifications/initialized")
        call = {"name": attempt.intent.tool.name, "arguments": attempt.arguments(), "_meta": {"progressToken": number}}
        yield frame(sent + 8, "client", method="tools/call", params=call, id=number)
        if attempt.timed_out:
            why = {"requestId": number, "reason": "McpError: MCP error -32001: Request timed out"}
            yield frame(attempt.ended, "client", method="notifications/cancelled", params=why)
        if attempt.landed:
            content = [{"type": "text", "text": json.dumps(attempt.result(), indent=2)}]
            yield frame(attempt.served + 6, "server", id=number, result={"content": content})


class Spans(Layout):
    """OTLP/JSON, as a collector writes it: a line holds a batch of one service's spans."""

    BATCH = 32

    def lines(self, attempt: Attempt) -> Iterator[Line]:
        tool, sent, served = attempt.intent.tool, attempt.sent, attempt.served
        trace = self.random.randbytes(16).hex()
        client, server, request, cache = (self.random.randbytes(8).hex() for _ in range(4))

        def span(start: int, end: int, service: str, attributes: dict[str, str | int], **fields: object) -> Line:
            pairs = [
                {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}
                for key, value in attributes.items()
            ]
            times = {"startTimeUnixNano": str(start * 10**6), "endTimeUnixNano": str(end * 10**6)}
            return Line(end, service, compact({"traceId": trace, "status": {}, **fields, **times, "attributes": pairs}))

        name = f"tools/call {tool.name}"
        asked: dict[str, str | int] = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool.name,
            "gen_ai.tool.call.arguments": compact(attempt.arguments()),
            "mcp.method.name": "tools/call",
        }
        answered = {**asked, "gen_ai.tool.call.result": compact(attempt.result())}
        if attempt.timed_out:
            failed = {**asked, "error.type": "TimeoutError"}
            status = {"code": 2, "message": f"no response after {TIMEOUT} ms"}
            yield span(sent, attempt.ended, "billing-agent", failed, spanId=client, name=name, kind=3, status=status)
        else:
            yield span(sent, attempt.ended, "billing-agent", answered, spanId=client, name=name, kind=3)
        if attempt.landed:
            redis: dict[str, str | int] = {"db.system.name": "redis", "server.port": 6379}
            http: dict[str, str | int] = {
                "url.full": HOST + tool.path,
                "http.request.method": attempt.method,
                "http.response.status_code": attempt.status,
            }
            child = {"parentSpanId": server, "kind": 3}
            yield span(sent + 4, sent + 6, "ledger-mcp", redis, spanId=cache, name="HGETALL", **child)
            yield span(sent + 7, served, "ledger-mcp", http, spanId=request, name=attempt.method, **child)
            yield span(sent + 3, served + 3, "ledger-mcp", answered, spanId=server, parentSpanId=client, name=name, kind=2)

    def stored(self, lines: Iterator[Line]) -> Iterator[Line]:
        waiting: defaultdict[str, list[Line]] = defaultdict(list)
        for line in lines:
            waiting[line.file].append(line)
            if len(waiting[line.file]) == self.BATCH:
                yield self.batch(waiting.pop(line.file))
        yield from map(self.batch, waiting.values())

    def batch(self, spans: list[Line]) -> Line:
        at, service, _ = spans[-1]
        resource = compact({"attributes": [{"key": "service.name", "value": {"stringValue": service}}]})
        scope = f'{{"scope":{{"name":"billing.tracing"}},"spans":[{",".join(span.text for span in spans)}]}}'
        return Line(at, "spans.jsonl", f'{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{scope}]}}]}}')


class Transcripts(Layout):
    """A model's turns, a file for each conversation. An answer that comes too late is never seen."""

    ACTIONS_PER_CONVERSATION = 150

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.conversations: defaultdict[int, str] = defaultdict(lambda: uuid4(random))

    def lines(self, attempt: Attempt) -> Iterator[Line]:
        random = self.random
        conversation = self.conversations[attempt.intent.number // self.ACTIONS_PER_CONVERSATION]

        def turn(at: int, role: str, *content: object, **more: object) -> Line:
            envelope = {"sessionId": conversation, "cwd": "/srv/billing", "type": role, "uuid": uuid4(random)}
            message = {"role": role, "content": content, **more}
            return Line(at, f"{conversation}.jsonl", compact({**envelope, "message": message, "timestamp": stamp(at)}))

        call, name = f"toolu_01{base62(random, 22)}", f"mcp__ledger__{attempt.intent.tool.name}"
        thought = {"type": "text", "text": " ".join(random.choices(MUSINGS, k=random.randrange(1, 25)))}
        use = {"type": "tool_use", "id": call, "name": name, "input": attempt.arguments()}
        usage = {"input_tokens": random.randrange(900, 90_000), "output_tokens": random.randrange(40, 700)}
        yield turn(attempt.sent, "assistant", thought, use, id=f"msg_01{base62(random, 22)}", usage=usage)
        text = f"Error: no response after {TIMEOUT} ms" if attempt.timed_out else compact(attempt.result())
        result = {"tool_use_id": call, "type": "tool_result", "content": [{"type": "text", "text": text}]}
        yield turn(attempt.ended, "user", {**result, "is_error": True} if attempt.timed_out else result)
