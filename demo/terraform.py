"""The demo's Terraform project. A short script stands in for the program, and knows only this one change."""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any

from foreshow.contracts.plan.intent import Intent, Step
from foreshow.demo import aws_server
from foreshow.demo.web import HOST

CONFIG = """
[accounts.infra]
adapter = "terraform"
dir = "infra"
program = {program}
aws = "prod"
"""
_SOURCES = """\
resource "aws_db_instance" "customers" {
  identifier              = "customers"
  db_name                 = "crm"
  engine                  = "postgres"
  instance_class          = "db.m5.large"
  allocated_storage       = 200
  backup_retention_period = 7
  skip_final_snapshot     = true
}
"""
_SCRIPT = """\
#!{bash}
for each; do case $each in -out=*) out=${{each#*=}};; -state=*) state=${{each#*=}};; esac; done
call() {{
  exec 3<>/dev/tcp/{host}/{port}
  printf 'POST / HTTP/1.0\\r\\nHost: {host}\\r\\n{headers}Content-Length: %s\\r\\n\\r\\n%s' ${{#2}} "$2" >&3
  cat <&3 >/dev/null
  for type in apply_start apply_complete; do printf {event} $type $1; done
}}
case $1 in
  plan) if [ -s "$state" ]; then echo {applied}; else echo {planned}; fi >"$out";;
  show) cat "$3";;
  apply) call delete {delete}; call create {create}; echo applied >"$state";;
esac
"""
_HEADERS = (
    r"Authorization: AWS4-HMAC-SHA256 Credential=demo/20300101/us-east-1/rds/aws4_request\r\n"
    r"Content-Type: application/x-www-form-urlencoded\r\n"
)
_DATABASE = {"DBInstanceIdentifier": "customers", "Engine": "postgres", "DBInstanceClass": "db.m5.large"}
_DATABASE |= {"MasterUsername": "crm", "MasterUserPassword": "made-up-for-the-demo"}
_SIZES = {"AllocatedStorage": 200, "BackupRetentionPeriod": 7}
_ADDRESS = "aws_db_instance.customers"


def can_run() -> bool:
    return bool(shutil.which("bash"))


def fill(home: Path, port: int) -> tuple[str, Intent]:
    """Make the database, the sources and the program. Returns the account's config, and the scene."""
    aws_server.client("rds", port).create_db_instance(DBName="customers_v1", **_DATABASE, **_SIZES)
    (home / "infra").mkdir()
    (home / "infra" / "main.tf").write_text(_SOURCES)
    (program := home / "stand-in-tofu").write_text(_script(port))
    program.chmod(0o700)
    scene = Intent(
        title="Tidy up the database's name", steps=(Step(account="infra", action="terraform.apply", params={}),)
    )
    return CONFIG.format(program=json.dumps(str(program))), scene


def _script(port: int) -> str:
    after = {"identifier": "customers", "db_name": "crm", "engine": "postgres", "instance_class": "db.m5.large"}
    values: dict[str, Any] = after | {"allocated_storage": 200, "skip_final_snapshot": True}
    resource = {"address": _ADDRESS, "type": "aws_db_instance", "name": "customers", "provider_name": "hashicorp/aws"}
    change = {"actions": ["delete", "create"], "before": values | {"db_name": "customers_v1"}, "after": values}
    replaced = resource | {"change": change | {"replace_paths": [["db_name"]]}}
    stored = {"values": {"root_module": {"resources": [resource | {"values": values}]}}}
    made = "&".join(f"{name}={value}" for name, value in {**_DATABASE, **_SIZES}.items())
    texts = {
        "planned": json.dumps({"format_version": "1.2", "resource_changes": [replaced]}),
        "applied": json.dumps({"format_version": "1.2", "resource_changes": [], "prior_state": stored}),
        "event": json.dumps({"type": "%s", "hook": {"resource": {"addr": _ADDRESS}, "action": "%s"}}) + r"\n",
        "delete": "Action=DeleteDBInstance&DBInstanceIdentifier=customers&SkipFinalSnapshot=true",
        "create": f"Action=CreateDBInstance&DBName=crm&{made}",
    }
    quoted = {name: shlex.quote(text) for name, text in texts.items()}
    return _SCRIPT.format(bash=shutil.which("bash"), host=HOST, port=port, headers=_HEADERS, **quoted)
