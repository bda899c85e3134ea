"""The daemon, as one agent uses it for one AWS account."""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from foreshow.client import ForeshowError
from foreshow.client.connection import Call as Http
from foreshow.client.connection import Connection
from foreshow.contracts.api import AccountView, Page, PlanSummary, PlanView, StepAnswer
from foreshow.ui.aws.calls import Call, Fault, Fields

_BRIEFLY = (0.1, 0.5, 1.5)
_THROUGH_A_RESTART = (0.1, 0.5, *[2] * 30)
_FAULTS = {"halted": "ForeshowHalted", "setup": "ForeshowUnavailable", "read_failed": "ForeshowUnavailable"}


@dataclass(frozen=True)
class Gate:
    connection: Connection
    account: str

    async def about(self, is_patient: bool = False) -> AccountView:
        path = f"/v1/accounts/{quote(self.account or '-', safe='')}"
        return AccountView.model_validate_json(
            await self._get(path, _THROUGH_A_RESTART if is_patient else _BRIEFLY), extra="ignore"
        )

    async def read(self, call: Call) -> Page[Fields]:
        body = json.dumps({"account": self.account, "action": "aws.read", "params": call.fields}).encode()
        return Page[Fields].model_validate_json(await self._post("/v1/reads", body), extra="ignore")

    async def propose(self, intent: Fields, seed: str) -> PlanView:
        headers = {"Idempotency-Key": secrets.token_hex(16), "Plan-Seed": seed}
        plan = PlanView.model_validate_json(
            await self._post("/v1/plans", json.dumps(intent).encode(), headers), extra="ignore"
        )
        with suppress(ForeshowError):  # the plan exists, and whoever follows it will meet the error again
            while plan.status == "rehearsing":
                plan = await self.plan(plan.id, 1)
        return plan

    async def plan(self, plan_id: str, wait: float = 0) -> PlanView:
        """Get a plan. Only a wait outlasts a restart of the daemon."""
        pauses = _THROUGH_A_RESTART if wait else _BRIEFLY
        return PlanView.model_validate_json(await self._get(f"/v1/plans/{plan_id}?wait={wait}", pauses), extra="ignore")

    async def waiting_as(self, title: str) -> list[str]:
        """Return the ids of the agent's plans with this title that wait for a person, the newest first."""
        page = Page[PlanSummary].model_validate_json(
            await self._get("/v1/plans?status=awaiting_approval&limit=1000"), extra="ignore"
        )
        return [each.id for each in page.items if each.title == title]

    async def answers(self, plan_id: str) -> dict[str, Fields]:
        page = Page[StepAnswer].model_validate_json(await self._get(f"/v1/plans/{plan_id}/answers"), extra="ignore")
        return {each.step: each.answer for each in page.items}

    async def withdraw(self, plan_id: str) -> None:
        await self.connection.send_async(Http("POST", f"/v1/plans/{plan_id}/withdraw"))

    async def _get(self, path: str, pauses: tuple[float, ...] = _BRIEFLY) -> bytes:
        return await self.connection.send_async(Http("GET", path, pauses=pauses))

    async def _post(self, path: str, body: bytes, headers: dict[str, str] | None = None) -> bytes:
        return await self.connection.send_async(Http("POST", path, body, headers or {}, _BRIEFLY))


def as_fault(error: ForeshowError, lead: str) -> Fault:
    """Turn the daemon's refusal into an error for the tool. Its status is one that no SDK retries."""
    if error.answer:
        return Fault.of_aws(error.answer)
    said = " ".join(line.removeprefix("params.").removeprefix("operation: ") for line in str(error).splitlines())
    code = _FAULTS.get(error.code, "ForeshowRefused")
    return Fault(code, f"{lead} {said}", 424 if code == "ForeshowUnavailable" else 403)
