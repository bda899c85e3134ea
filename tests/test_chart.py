"""The Helm chart, as Helm renders it."""

import json
import os
import subprocess

import yaml

from foreshow.daemon.settings.clock import utc_now
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store import signing_key
from foreshow.daemon.store.database import Database
from tests.support import ROOT, program

REPLICAS = {"image": "i", "host": "h", "ingress": {"tlsSecret": "t"}, "replicas": 2, "policy": "version = 1"}
REPLICAS |= {"databaseSecret": "d", "signingKeySecret": "k"}
TERRAFORM, WORK = '[accounts.infra]\nadapter = "terraform"\n', 'work = "/shared/work"\n'


def rendered(**values):
    command = [program("helm"), "template", ROOT / "deploy" / "chart", "--values", "-"]
    return subprocess.run(command, input=json.dumps(REPLICAS | values), capture_output=True, text=True, check=False)


def pod_of(**values):
    objects = yaml.safe_load_all(rendered(**values).stdout)
    (pod,) = (each["spec"]["template"]["spec"] for each in objects if each["kind"] == "StatefulSet")
    return pod


def test_replicas_must_share_terraforms_saved_plans():
    assert rendered().returncode == rendered(config=TERRAFORM, replicas=1).returncode == 0
    for config, claim in ((TERRAFORM + WORK, ""), (TERRAFORM, "files"), (f"{TERRAFORM}# {WORK}", "files")):
        assert "must share Terraform's saved plans" in rendered(config=config, sharedClaim=claim).stderr
    pod = pod_of(config=TERRAFORM + WORK, sharedClaim="files")
    assert {"name": "shared", "persistentVolumeClaim": {"claimName": "files"}} in pod["volumes"]
    assert {"name": "shared", "mountPath": "/shared"} in pod["containers"][0]["volumeMounts"]


def test_a_pod_takes_a_rotated_key_from_the_secret_and_no_other(tmp_path):
    secret, home, stranger = (Home(tmp_path / name) for name in ("secret", "home", "stranger"))
    *shell, script = pod_of()["containers"][0]["args"]

    def key_after_a_start(mounted):
        steps = script.replace("/run/key", str(mounted.path)).replace("exec foreshow serve", "")
        subprocess.run([*shell, steps], env=os.environ | {"FORESHOW_HOME": str(home.path)}, check=True)
        signing_key.key_of(home, database)
        return home.key_file.read_bytes()

    stranger.new_key(stranger.key_file)
    with Database(secret.database) as database:
        signing_key.key_of(secret, database)
        assert key_after_a_start(secret) == key_after_a_start(stranger) == secret.key_file.read_bytes()
        signing_key.rotate(secret, database, utc_now())
        assert key_after_a_start(secret) == secret.key_file.read_bytes()
