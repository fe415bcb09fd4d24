"""A FastMCP server over a small ledger. With a port it listens on loopback; without one it uses standard input."""

import sys

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

LEDGER = [{"id": "BK-1001", "reference": "OK-1001"}, {"id": "BK-7", "reference": "SHIP-1"}]
server = FastMCP("ledger")


@server.tool(annotations={"readOnlyHint": True})
def find_bookings(reference: str) -> list[dict[str, str]]:
    if reference == "SHIP-3":
        raise ToolError("the shard is offline")
    return [record for record in LEDGER if record["reference"] == reference]


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run(transport="http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
    else:
        server.run(show_banner=False)
