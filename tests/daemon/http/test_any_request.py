"""schemathesis, over our own OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.support.daemon import send

pytestmark = pytest.mark.slow


def test_no_request_gets_a_server_error(daemon, smtp):
    done, waiting = daemon.run(send()), daemon.propose(send(subject="Waiting"))
    schema = schemathesis.openapi.from_url(f"{daemon.url}/openapi.json")
    for operation in (each.ok() for each in schema.get_all_operations()):
        is_agents = "Role: agent" in operation.definition.raw.get("description", "")
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(case=cases, plan=st.sampled_from([None, done, waiting]), is_agents=st.just(is_agents))
        def check(case, plan, is_agents):
            if plan and case.path.startswith("/v1/plans/{id}"):
                case.path_parameters["id"] = plan["id"]
            if "wait" in (case.query or {}) and plan is waiting:
                case.query["wait"] = 0
            response = case.call(headers={"Authorization": f"Bearer {daemon.agent if is_agents else daemon.approver}"})
            case.validate_response(response, checks=[schemathesis.checks.not_a_server_error])

        check()
    assert len(smtp.deliveries) == 1
