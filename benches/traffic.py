"""What a billing agent does, apart from how it is logged: its calls, and the incidents planted among them."""

from __future__ import annotations

import string
import uuid
from collections.abc import Callable, Iterator
from random import Random
from typing import Literal, NamedTuple

from workload import FIRST_MILLISECOND

Fate = Literal["answered", "late", "dropped", "bad_gateway"]

TIMEOUT = 15_000
PLANS: tuple[tuple[Fate, ...], ...] = (("late",), ("dropped",), ("late", "answered")) * 2
OUTAGE: tuple[Fate, ...] = ("late", "dropped", "bad_gateway")
CUSTOMERS = ("Halvorsen Marine AS", "Okafor & Daughters", "Brasserie Léon", "Tanaka Optics", "Redgum Freight Pty")
CURRENCIES = ("EUR", "EUR", "USD", "GBP", "NOK")
BASE62 = bytes(ord((string.digits + string.ascii_letters)[byte % 62]) for byte in range(256))


class Tool(NamedTuple):
    name: str
    path: str
    record: str | None  # what it creates; None for a read


INVOICE = Tool("create_invoice", "/api/v3/invoices", "invoice")
PAYOUT = Tool("send_payout", "/api/v3/payouts", "payout")
BALANCE = Tool("get_balance", "/api/v3/balances", None)


class Intent(NamedTuple):
    number: int
    tool: Tool
    reference: str
    customer: str
    amount: str
    currency: str


class Attempt(NamedTuple):
    intent: Intent
    fate: Fate
    sent: int
    served: int  # when the supplier finishes, if it does
    key: str
    receipt: str

    @property
    def landed(self) -> bool:
        return self.fate in ("answered", "late")

    @property
    def timed_out(self) -> bool:
        return self.fate in ("late", "dropped")

    @property
    def ended(self) -> int:
        return self.sent + TIMEOUT if self.timed_out else self.served + 6

    @property
    def method(self) -> str:
        return "POST" if self.intent.tool.record else "GET"

    @property
    def status(self) -> int:
        return 502 if self.fate == "bad_gateway" else 201 if self.intent.tool.record else 200

    def reference(self) -> dict[str, str]:
        return {"external_id": self.intent.reference} if self.intent.tool.record else {}

    def arguments(self, *, with_ids: bool = True) -> dict[str, str]:
        intent = self.intent
        party = {"customer": intent.customer, "currency": intent.currency}
        if not intent.tool.record:
            return party
        ids = {**self.reference(), "idempotencyKey": self.key} if with_ids else {}
        return {**party, "amount": intent.amount, **ids}

    def result(self) -> dict[str, str]:
        intent = self.intent
        if not intent.tool.record:
            return {"balance": intent.amount, "currency": intent.currency}
        return {f"{intent.tool.record}_id": self.receipt, "amount": intent.amount, "currency": intent.currency}


def base62(random: Random, length: int) -> str:
    return random.randbytes(length).translate(BASE62).decode()


def uuid4(random: Random) -> str:
    return str(uuid.UUID(int=random.getrandbits(128), version=4))


def new_intent(random: Random, number: int, tool: Tool) -> Intent:
    amount = f"{random.randrange(500, 2_000_000) / 100:.2f}"
    return Intent(number, tool, f"AR-26-{number:07}", random.choice(CUSTOMERS), amount, random.choice(CURRENCIES))


def new_attempt(random: Random, intent: Intent, fate: Fate, sent: int) -> Attempt:
    served = sent + (TIMEOUT + random.randrange(2500, 4000) if fate == "late" else random.randrange(40, 1100))
    return Attempt(intent, fate, sent, served, uuid4(random), f"{(intent.tool.record or '')[:3]}_{base62(random, 20)}")


def actions(
    random: Random, progress: Callable[[], float], *, in_turn: bool, outage: float
) -> Iterator[tuple[list[Attempt], bool]]:
    """Yields each action's attempts, and whether it is planted, until `progress` reaches 1.

    Planted incidents are payouts. The outage spares payouts, so that `--tool` can single them out.
    """
    now, number, planted = FIRST_MILLISECOND, 0, 0
    while (done := progress()) < 1 or planted < len(PLANS):
        number += 1
        is_planted = planted < len(PLANS) and done * (len(PLANS) + 1) >= planted + 1
        if is_planted:
            tool, fates = PAYOUT, PLANS[planted]
            planted += 1
        else:
            [tool] = random.choices((INVOICE, BALANCE, PAYOUT), (6, 3, 1))
            fails = tool is not PAYOUT and random.random() < outage
            fates = (random.choice(OUTAGE) if fails else "answered",)
        intent = new_intent(random, number, tool)
        attempts = [new_attempt(random, intent, fate, now + turn * (TIMEOUT + 5000)) for turn, fate in enumerate(fates)]
        yield attempts, is_planted
        if in_turn:
            # A pause after an incident leaves no doubt about whose late answer it is, even without ids.
            now = attempts[-1].ended + (900_000 if is_planted else random.randrange(60, 500))
        else:
            now += random.randrange(5, 80)
