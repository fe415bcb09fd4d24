"""A tool that issues a refund, and logs what triage needs. Usage: refund.py SUPPLIER_URL OUR_REF"""

import json
import sys
import uuid
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.request import Request, urlopen

TIMEOUT_SECONDS = 2


def issue_refund(supplier: str, our_ref: str, amount: str) -> str | None:
    """Returns the supplier's receipt, if one came."""
    key = f"refund-{our_ref}"  # The same on every retry.
    ids = {"tool": "issue_refund", "request_id": uuid.uuid4().hex, "our_ref": our_ref, "idempotency_key": key}

    def log(level: str, msg: str, **fields: object) -> None:
        line = {"ts": datetime.now(UTC).isoformat(), "level": level, "msg": msg, **ids, **fields}
        print(json.dumps(line), file=sys.stderr, flush=True)

    url, arguments = f"{supplier}/v1/refunds", {"amount": amount, "currency": "EUR"}
    body = json.dumps({"our_ref": our_ref, **arguments}).encode()
    log("info", "calling tool", arguments=arguments)
    log("info", "upstream request", method="POST", url=url)
    try:
        request = Request(url, body, {"Content-Type": "application/json", "Idempotency-Key": key})
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            receipt: str = json.load(response)["id"]
    except Exception as error:
        if isinstance(error, HTTPError):
            log("error", "upstream response", method="POST", url=url, status=error.code)
        log("error", "tool call failed", error=f"{type(error).__name__}: {error}")
        return None
    log("info", "upstream response", method="POST", url=url, status=response.status, refund_id=receipt)
    log("info", "tool call succeeded", refund_id=receipt)
    return receipt


if __name__ == "__main__":
    issue_refund(sys.argv[1], sys.argv[2], "18.40")
