"""An MCP client that starts the server and places one order."""

import json
import logging
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import TextContent

log = logging.getLogger("agent")


async def place_order(supplier_url: str, our_ref: str, key: str, folder: Path) -> None:
    """Leaves client.log and server.log in `folder`."""
    logging.basicConfig(
        filename=folder / "client.log", level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s"
    )
    server = StdioServerParameters(
        command=sys.executable, args=[str(Path(__file__).with_name("server.py")), supplier_url]
    )
    arguments = {"sku": "VALVE-40", "quantity": 12, "our_ref": our_ref, "idempotency_key": key}
    with (folder / "server.log").open("w") as server_log:
        async with Client(stdio_client(server, errlog=server_log)) as client:
            log.info("calling tool place_order arguments=%s", json.dumps(arguments))
            result = await client.call_tool("place_order", arguments, read_timeout_seconds=30)
            text = " ".join(block.text for block in result.content if isinstance(block, TextContent))
            if result.is_error:
                log.error("tool place_order failed: %s", text)
            else:
                log.info("tool place_order returned: %s", text)
