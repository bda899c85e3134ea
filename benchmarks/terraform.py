"""A preview of 100 resources, beside `tofu plan` alone on the same sources and state.

TOFU_PREFIX names an environment with conda-forge's `opentofu` and `terraform-provider-aws`.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, medians
from benchmarks.setting import AWS_CONFIG, daemon_with, withdraw_all
from foreshow.demo.aws_server import aws_server
from tests.support.aws import ACCOUNT, Live

_ACCOUNT = '[accounts.infra]\nadapter = "terraform"\ndir = "{folder}"\nprogram = "{prefix}/bin/tofu"\n'
_PROVIDER = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
"""
_QUEUE = 'resource "aws_sqs_queue" "q{0}" {{\n  name = "q{0}"\n  delay_seconds = {1}\n}}\n'
_IMPORT = 'import {{\n  to = aws_sqs_queue.q{0}\n  id = "https://sqs.us-east-1.amazonaws.com/{1}/q{0}"\n}}\n'
_DATA = 'resource "terraform_data" "d{0}" {{\n  input = {1}\n}}\n'


def measure() -> Iterator[Figure]:
    prefix = Path(os.environ.get("TOFU_PREFIX") or exit(__doc__))
    with aws_server() as port:
        live, aws = Live(port), f'aws = "prod"\nplugin_dir = "{prefix}/plugins"\n' + AWS_CONFIG.format(port=port)
        for number in range(100):
            live.queue(f"q{number}")
        imports = "".join(_IMPORT.format(n, ACCOUNT) for n in range(100))
        first, changed = (_PROVIDER + "".join(_QUEUE.format(n, delay) for n in range(100)) for delay in (0, 5))
        changes = {"Changing 100 queues": changed, "Deleting 100 queues, with their dependents": _PROVIDER}
        yield from _beside_tofu(prefix, port, aws, first + imports, changes)
        first, changed = ("".join(_DATA.format(n, value) for n in range(100)) for value in (0, 1))
        yield from _beside_tofu(prefix, port, "", first, {"Changing 100 terraform_data, with no provider": changed})


def _beside_tofu(prefix: Path, port: int, more: str, first: str, changes: dict[str, str]) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{port}"
        environment = {"HOME": folder, "CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
        environment |= {"AWS_ENDPOINT_URL": url, "HTTP_PROXY": url, "AWS_REGION": "us-east-1"}
        environment |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "made-up")

        def tofu(*arguments: str) -> None:
            subprocess.run(
                [prefix / "bin/tofu", *arguments], cwd=folder, env=environment, check=True, capture_output=True
            )

        Path(folder, "main.tf").write_text(first)
        tofu("init", f"-plugin-dir={prefix / 'plugins'}")
        tofu("apply", "-auto-approve")
        with daemon_with(_ACCOUNT.format(folder=folder, prefix=prefix) + more) as daemon:

            def preview() -> None:
                plan = daemon.offer({"account": "infra", "action": "terraform.apply", "params": {}}).json
                assert len(daemon.becomes(plan, "awaiting_approval")["rehearsal"]["would"]) >= 100

            for name, sources in changes.items():
                Path(folder, "main.tf").write_text(sources)
                (cold,) = medians(1, preview)
                ours, theirs = medians(3, preview, lambda: tofu("plan"))
                withdraw_all(daemon)
                yield Figure(name, ours, "s")
                yield Figure("  the first preview", cold, "s")
                yield Figure("  peer: tofu plan", theirs, "s")
                yield Figure("  times that", ours / theirs, "x", 1.5)
