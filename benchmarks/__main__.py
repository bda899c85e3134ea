"""`make bench`: each figure beside its peer, in one run."""

import os
import platform
import sys

from benchmarks import (
    abuse,
    agentdojo,
    aws,
    calendar,
    clean_up,
    contracts,
    footprint,
    gate,
    gmail,
    mail_reads,
    mcp,
    mcp_servers,
    microsoft,
    page,
    payments,
    queue,
    requests,
    scale,
    terraform,
    waiting,
    workbench,
)
from benchmarks.derived import custodian, sample

MEASURES = {
    "gate": gate.measure,
    "large": scale.large_plans,
    "abuse": abuse.measure,
    "steps": scale.many_steps,
    "footprint": footprint.measure,
    "mail": clean_up.measure,
    "mail-steps": clean_up.step_by_step,
    "mail-memory": clean_up.memory,
    "mail-reads": mail_reads.measure,
    "gmail": gmail.measure,
    "calendar": calendar.measure,
    "microsoft": microsoft.measure,
    "payments": payments.measure,
    "contracts": contracts.measure,
    "workbench": workbench.measure,
    "requests": requests.measure,
    "waiting": waiting.measure,
    "mcp": mcp.measure,
    "mcp-servers": mcp_servers.measure,
    "page": page.measure,
    "queue": queue.measure,
    "aws": aws.measure,
    "aws-scale": aws.at_scale,
    "aws-services": aws.every_service,
    "terraform": terraform.measure,
    "aws-bucket": aws.large_bucket,
}
SLOW = {"stored": scale.full_store, "agentdojo": agentdojo.measure}  # only when they are named
SLOW |= {"aws-custodian": custodian.measure, "aws-derived": sample.measure}

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or MEASURES:
    for figure in (MEASURES | SLOW)[name]():
        print(figure, flush=True)
