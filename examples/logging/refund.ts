// A tool that issues a refund, and logs what triage needs. Usage: refund.ts SUPPLIER_URL OUR_REF

import { randomUUID } from "node:crypto";

const TIMEOUT_MS = 2000;

/** Returns the supplier's receipt, if one came. */
async function issueRefund(supplier: string, ourRef: string, amount: string): Promise<string | undefined> {
  const key = `refund-${ourRef}`; // The same on every retry.
  const ids = { tool: "issue_refund", request_id: randomUUID(), our_ref: ourRef, idempotency_key: key };
  const log = (level: string, msg: string, fields: object) =>
    console.error(JSON.stringify({ ts: new Date().toISOString(), level, msg, ...ids, ...fields }));

  const url = `${supplier}/v1/refunds`;
  const args = { amount, currency: "EUR" };
  log("info", "calling tool", { arguments: args });
  log("info", "upstream request", { method: "POST", url });
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Idempotency-Key": key },
      body: JSON.stringify({ our_ref: ourRef, ...args }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const answer = { method: "POST", url, status: response.status };
    if (!response.ok) {
      log("error", "upstream response", answer);
      throw new Error(`HTTP ${response.status} ${response.statusText}`);
    }
    const { id } = (await response.json()) as { id: string };
    log("info", "upstream response", { ...answer, refund_id: id });
    log("info", "tool call succeeded", { refund_id: id });
    return id;
  } catch (error) {
    // "fetch failed" does not say whether the request left. Its cause does.
    const cause = error instanceof Error && error.cause ? `: ${error.cause}` : "";
    log("error", "tool call failed", { error: `${error}${cause}` });
  }
}

issueRefund(process.argv[2], process.argv[3], "18.40");
