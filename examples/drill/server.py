"""An MCP server with one write tool. Usage: server.py SUPPLIER_URL. It logs to standard error."""

import logging
import sys

import httpx2
from mcp.server.mcpserver import MCPServer

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
log = logging.getLogger("orders")
server = MCPServer("orders")


@server.tool()
async def place_order(sku: str, quantity: int, our_ref: str, idempotency_key: str) -> str:
    """Order parts from the supplier, and return the order's id."""
    log.info("place_order sku=%s quantity=%d our_ref=%s idempotency_key=%s", sku, quantity, our_ref, idempotency_key)
    async with httpx2.AsyncClient(base_url=sys.argv[1], trust_env=False) as supplier:
        response = await supplier.post(
            "/orders",
            json={"sku": sku, "quantity": quantity, "our_ref": our_ref},
            headers={"Idempotency-Key": idempotency_key},
        )
    return str(response.raise_for_status().json()["id"])


if __name__ == "__main__":
    server.run()
