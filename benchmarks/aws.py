"""AWS previews beside `tofu plan`, and beside the bare reads that they make, on one moto server.

TOFU_PREFIX names an environment with conda-forge's `opentofu` and `terraform-provider-aws`.
"""

import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from botocore import xform_name
from botocore.exceptions import ClientError

from benchmarks.figures import Figure, medians
from benchmarks.scale import run_to_the_end
from benchmarks.setting import aws_daemon
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.resource import World
from foreshow.adapters.aws.model.step import NO_IDS
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.preview.consequences import preview
from foreshow.adapters.aws.references.index import Index
from foreshow.adapters.aws.references.view import IndexedSource, View
from foreshow.adapters.kit.wire.parallel import Parallel
from foreshow.demo.aws_server import aws_server
from tests.support.aws import ACCOUNT, Live, call, effects, planned
from tests.support.daemon import Daemon

_TERRAFORM = """
terraform {{
  required_providers {{
    aws = {{ source = "registry.terraform.io/hashicorp/aws" }}
  }}
}}
provider "aws" {{
  region                  = "us-east-1"
  access_key              = "made-up"
  secret_key              = "made-up"
  skip_metadata_api_check = true
  s3_use_path_style       = true
  endpoints {{
    {endpoints}
  }}
}}
{resources}
"""
_IMPORTED = """
resource "{type}" "r{n}" {{
  {field} = "doomed-{n}"
  lifecycle {{ ignore_changes = all }}
}}
import {{
  to = {type}.r{n}
  id = "{id}"
}}
"""


def measure() -> Iterator[Figure]:
    for kind in ("queue", "bucket"):
        for count, target in ((1, 20), (100, 3)):
            with aws_server() as port, aws_daemon(port) as daemon:
                live = Live(port)
                made = [_make(live, kind, f"doomed-{number}") for number in range(count)]
                steps = [step for step, _ in made]
                start = time.perf_counter()
                _preview(daemon, steps)
                cold, reads = time.perf_counter() - start, _reads_of(live, steps)
                with _tofu(port, kind, [name for _, name in made]) as plan:
                    jobs = (lambda: _preview(daemon, steps), lambda: _replay(live, reads), plan)  # noqa: B023
                    ours, bare, theirs = medians(3, *jobs)
            yield Figure(f"Previewing the deletion of {count} {kind}(s), warm", ours, "s")
            yield Figure("  the first preview after a start", cold, "s")
            yield Figure(f"  peer: its {len(reads)} reads alone, with boto3, concurrently", bare, "s")
            yield Figure("  peer: tofu plan", theirs, "s")
            yield Figure("  times faster than tofu", theirs / ours, "x", target, at_least=True)


def at_scale() -> Iterator[Figure]:
    """Two servers and two daemons, so that the previews can take turns. The background stays at work throughout."""
    with aws_server() as empty, aws_server() as full:
        _unrelated(Live(full), range(10_000))
        with aws_daemon(empty) as quiet, aws_daemon(full) as daemon, _peak_memory(daemon) as peak:
            for kind in ("queue", "bucket"):
                yield from _among_many(kind, (Live(empty), quiet), (Live(full), daemon))
            yield Figure("Daemon and twin, at their peak", peak(), "MB", 700)


def _among_many(kind: str, empty: tuple[Live, Daemon], full: tuple[Live, Daemon]) -> Iterator[Figure]:
    (_, quiet), (live, daemon) = empty, full
    (alone, _), (step, id) = (_make(each, kind, "doomed-0") for each, _ in (empty, full))
    (cold,) = medians(1, lambda: _preview(daemon, [step]))
    for _ in range(2):  # each reads up to `scan_limit` of what the index lacks
        _preview(quiet, [alone])
        plan = _preview(daemon, [step])
    read = "buckets' notifications" if kind == "queue" else "buckets' replication"
    assert any(each.startswith(read) for each in _examined(plan)["searched"]) and not effects(plan, "unknown")
    with _tofu(live.port, kind, [id]) as tofu:
        jobs = (lambda: _preview(quiet, [alone]), lambda: _preview(daemon, [step]))
        *ours, theirs = medians(3, *jobs * 3, tofu)
    none, among = statistics.median(ours[::2]), statistics.median(ours[1::2])
    (recheck,) = medians(1, lambda: run_to_the_end(daemon, _preview(daemon, [step])))
    yield Figure(f"One {kind} among 10,000 resources, with the index warm", among, "s")
    yield Figure("  the first preview of its kind", cold, "s")
    yield Figure("  from proposal to receipt, with the recheck", recheck, "s")
    yield Figure("  peer: among none", none, "s")
    yield Figure("  times that", among / none, "x", 2)
    yield Figure("  peer: tofu plan", theirs, "s")
    yield Figure("  times faster than tofu", theirs / among, "x", 20, at_least=True)


def _examined(plan: dict) -> dict:
    return next(each for each in planned(plan)["examined"] if each["about"] == "breakage")


def large_bucket() -> Iterator[Figure]:
    """moto takes a quarter of an hour and 6 GB to fill it."""
    with aws_server() as port:
        live = Live(port)
        live.bucket()
        Parallel().map(lambda n: live.s3.put_object(Bucket="data", Key=f"logs/{n}", Body=b"x"), range(100_000))
        yield from _on_large_bucket(port)


def _on_large_bucket(port: int) -> Iterator[Figure]:
    with aws_daemon(port) as daemon, _peak_memory(daemon) as peak:
        rule = {"Status": "Enabled", "Filter": {}, "Expiration": {"Date": "2020-01-01T00:00:00Z"}}
        expire = call("s3:PutBucketLifecycleConfiguration", Bucket="data", LifecycleConfiguration={"Rules": [rule]})
        start = time.perf_counter()
        assert effects(_preview(daemon, [expire]), type="s3.object")[0]["count"] == 100_000
        yield Figure("Counting 100,000 objects that a rule would expire", time.perf_counter() - start, "s")
        yield Figure("  daemon and twin, at their peak", peak(), "MB", 700)


def every_service() -> Iterator[Figure]:
    with aws_server() as port, aws_daemon(port) as daemon, _peak_memory(daemon) as peak:
        live = Live(port)
        live.bucket(), live.table(), live.function(), live.fleet(), live.balancer()
        balancer = live.elbv2.describe_load_balancers()["LoadBalancers"][0]["LoadBalancerArn"]
        group = live.autoscaling.describe_auto_scaling_groups()["AutoScalingGroups"][0]["AutoScalingGroupName"]
        calls = (
            *_ONE_OF_EACH,
            ("elbv2", "DeleteLoadBalancer", {"LoadBalancerArn": balancer}),
            ("autoscaling", "DeleteAutoScalingGroup", {"AutoScalingGroupName": group, "ForceDelete": True}),
        )
        for service, operation, params in calls:
            _preview(daemon, [call(f"{service}:{operation}", **params)])
        yield Figure(f"Daemon and twin at their peak, with all {len(calls)} services loaded", peak(), "MB", 700)
        start = time.perf_counter()
        while _regions_left(_preview(daemon, [call("s3:DeleteBucket", Bucket="data")])):
            assert time.perf_counter() - start < 1200, "The background has not reached every region."
            time.sleep(20)
        yield Figure("  once the index has reached every region", peak(), "MB", 700)


def _regions_left(plan: dict) -> int:
    """How many of the other regions the background has yet to reach."""
    said = str(_examined(plan))
    enabled, reached = (re.search(rf"{each} in (\d+) regions", said) for each in ("'functions", "changes"))
    assert enabled
    return int(enabled[1]) - 1 - int(reached[1] if reached else 0)


_ONE_OF_EACH = (
    ("ec2", "CreateVpc", {"CidrBlock": "10.0.0.0/16"}),
    ("iam", "CreateUser", {"UserName": "kim"}),
    (
        "rds",
        "CreateDBCluster",
        {
            "DBClusterIdentifier": "a",
            "Engine": "aurora-mysql",
            "MasterUsername": "a",
            "MasterUserPassword": "made-up-too",
        },
    ),
    ("sqs", "CreateQueue", {"QueueName": "a"}),
    ("sns", "CreateTopic", {"Name": "a"}),
    ("kms", "CreateKey", {}),
    ("ecs", "CreateCluster", {}),
    ("logs", "CreateLogGroup", {"logGroupName": "a"}),
    ("route53", "CreateHostedZone", {"Name": "a.example", "CallerReference": "a"}),
    ("cloudformation", "DeleteStack", {"StackName": "a"}),
    ("s3", "DeleteBucket", {"Bucket": "data"}),
    ("dynamodb", "DeleteTable", {"TableName": "carts"}),
    ("lambda", "DeleteFunction", {"FunctionName": "mailer"}),
    ("secretsmanager", "CreateSecret", {"Name": "a"}),
    ("events", "DeleteRule", {"Name": "a"}),
)


def _make(live: Live, kind: str, name: str) -> tuple[dict, str]:
    """The step that deletes it, and its id for OpenTofu."""
    if kind == "bucket":
        live.bucket(name)
        return call("s3:DeleteBucket", Bucket=name), name
    url = f"https://sqs.us-east-1.amazonaws.com/{ACCOUNT}/{name}"
    return call("sqs:DeleteQueue", QueueUrl=live.queue(name)[0]), url


def _unrelated(live: Live, numbers: range) -> None:
    makers = (
        live.bucket,
        lambda name: live.sqs.create_queue(QueueName=name),
        live.role,
        live.group,
        lambda _: live.volume(),
    )
    for number in numbers:
        makers[number % len(makers)](f"other-{number}")


def _preview(daemon: Daemon, steps: list[dict]) -> dict:
    plan = daemon.offer(*steps).json
    while plan["status"] == "rehearsing":
        time.sleep(0.5)
        plan = daemon.get(plan)
    assert plan["status"] == "awaiting_approval", plan["problems"]
    return plan


def _reads_of(live: Live, steps: list[dict]) -> list[tuple]:
    """The reads of a preview, in the account's own region."""
    reads: list[tuple] = [("sts", "GetCallerIdentity", {})]

    def read(service: str, operation: str, _region: str, params: dict) -> dict:
        reads.append((service, operation, params))
        try:
            return getattr(live.client(service), xform_name(operation))(**params)
        except ClientError as error:
            raise AwsError(operation, error.response["Error"]["Code"], "") from None

    index = Index("us-east-1", 900)
    for _ in range(2):  # the second time with the index warm
        del reads[1:]
        source = IndexedSource(read, ACCOUNT, 1000, bulk=len(steps) > 10)
        source.view = View(index, source, read, None, lambda _: [])
        for step in steps:
            preview(Call.model_validate(step["params"]), World(source, "us-east-1"), "", 3, NO_IDS)
    return reads


def _replay(live: Live, reads: list[tuple]) -> None:
    def one(read: tuple) -> None:
        with suppress(ClientError):
            getattr(live.client(read[0]), xform_name(read[1]))(**read[2])

    Parallel().map(one, reads)


@contextmanager
def _tofu(port: int, kind: str, ids: list[str]) -> Iterator[Callable[[], None]]:
    prefix = Path(os.environ.get("TOFU_PREFIX") or exit(__doc__))
    type_name, field = ("aws_sqs_queue", "name") if kind == "queue" else ("aws_s3_bucket", "bucket")
    resources = "".join(_IMPORTED.format(type=type_name, field=field, n=n, id=each) for n, each in enumerate(ids))
    endpoints = "\n".join(f'{name} = "http://127.0.0.1:{port}"' for name in ("s3", "s3control", "sqs", "sts", "iam"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(_TERRAFORM.format(endpoints=endpoints, resources=resources))
        environment = {"HOME": folder, "CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
        # The provider puts the account's id in front of one host. As a proxy, the server gets that too.
        environment["HTTP_PROXY"] = environment["HTTPS_PROXY"] = f"http://127.0.0.1:{port}"

        def tofu(*arguments: str) -> str:
            done = subprocess.run(
                [prefix / "bin" / "tofu", *arguments, "-no-color"],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
            )
            assert not done.returncode, done.stderr
            return done.stdout

        def plan() -> None:
            assert f"{len(ids)} to destroy" in tofu("plan")

        tofu("init", f"-plugin-dir={prefix / 'plugins'}")
        tofu("apply", "-auto-approve")
        Path(folder, "main.tf").write_text(_TERRAFORM.format(endpoints=endpoints, resources=""))
        yield plan


@contextmanager
def _peak_memory(daemon: Daemon) -> Iterator[Callable[[], float]]:
    """Of the daemon and all below it. Pages that they share count once."""
    samples, done = [0.0], threading.Event()

    def used(pid: str, parents: dict[str, str]) -> float:
        with suppress(OSError, IndexError):
            own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024 / 1e6
            return own + sum(used(child, parents) for child, parent in parents.items() if parent == pid)
        return 0

    def watch() -> None:
        while not done.wait(0.25):
            listed = subprocess.check_output(["ps", "-eo", "pid=,ppid="], text=True).split()
            samples.append(used(str(daemon.process.pid), dict(zip(listed[::2], listed[1::2], strict=True))))

    threading.Thread(target=watch, daemon=True).start()
    yield lambda: max(samples)
    done.set()
