"""All that would run code or reach outside is found in the sources, with its file and line."""

import json

import pytest

from foreshow.adapters.kit import Blocked
from foreshow.adapters.terraform.settings import Settings
from foreshow.adapters.terraform.sources.checks import Checker
from foreshow.adapters.terraform.sources.copy import copy
from tests.support.daemon import statements

RUN = 'provisioner "local-exec" {\n command = "touch ran"\n}'


def data(body):
    return f'resource "terraform_data" "a" {{\n{body}\n}}\n'


@pytest.fixture
def check(tmp_path):
    def checked(files, is_sandboxed=True, links=None, **settings):
        folder = tmp_path / "infra"
        for name, text in ({"main.tf": files} if isinstance(files, str) else files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text if isinstance(text, str) else json.dumps(text, indent=1))
        for name, target in (links or {}).items():
            (folder / name).symlink_to(target)
        to = tmp_path / "copy"
        checker = Checker(Settings(dir=folder, **settings), to, copy(folder, to), is_sandboxed)
        checker.check()
        return checker

    return checked


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (data(RUN), "main.tf, line 2: the provisioner local-exec of terraform_data.a"),
        (data("/* a */ provisioner local-exec {\n}"), "line 2: the provisioner"),
        ({"x.tofu": data(RUN).replace("\n", "\r\n")}, "x.tofu, line 2"),
        ({"main.tf": data(""), "override.tf": "\ufeff" + data(RUN)}, "override.tf, line 2"),
        (f"removed {{\n from = terraform_data.a\n{RUN}\n}}", "line 3: the provisioner local-exec of terraform_data.a"),
        (
            {"a.tf.json": {"removed": [{"from": "terraform_data.a", "provisioner": {"local-exec": {}}}]}},
            "a.tf.json, line 6",
        ),
        (
            {"a.tf.json": '{"resource": {"a_b": {"a": {"provisi\\u006fner": [{"file": {}}]}}}, "resource": {}}'},
            "provisioner file",
        ),
        ({"main.tf": 'module "m" {\n source = "./m"\n}', "m/x.tf": data(RUN)}, "m/x.tf, line 2"),
        ('\ndata "external" "x" {\n program = ["true"]\n}', "line 2: data.external.x runs code"),
        ('check "c" {\n data "e\\u0078ternal" "x" {\n }\n}', "line 2: data.external.x"),
        ('data "aws_lambda_invocation" "x" {\n}', "data.aws_lambda_invocation.x runs code"),
        ('data "terraform_remote_state" "x" {\n}', "another back end"),
        ('terraform {\n encryption {\n key_provider "external" "k" {\n }\n }\n}', "line 3: key_provider.external.k"),
        ('terraform {\n encryption {\n method "external" "m" {\n }\n }\n}', "line 3: method.external.m"),
        (data('input = file("/etc/passwd")'), "line 2: the file /etc/passwd is outside"),
        (data('input = core::filebase64("~/.aws/credentials")'), "is outside"),
        (data('input = "${file("${path.module}/../key")}"'), "is outside"),
        (data('input = <<-E\n  a\n  ${file("a/../../key")}\n  E'), "line 4: the file"),
        (data('input = file("${path.module}${"/../key"}")'), "outside"),
        (data("input = file(var.path)"), "could be outside"),
        (data('input = fileset("/", "*")'), "is outside"),
        ({"a.tf.json": {"locals": {"a": '${file("/key")}'}}}, "a.tf.json, line 3: the file /key"),
        ({"main.tf": data('input = templatefile("t.tpl", {})'), "t.tpl": 'a\n${file("/key")}'}, "t.tpl, line 2"),
        ('resource "aws_s3_object" "o" {\n source = "/key"\n}', "line 2: the file /key"),
        (data("input = terraform.applying"), "lets the apply differ"),
        (data("input = nonsensitive(var.a)"), "can show a secret"),
        ('resource "random_id" "a" {\n}', "the provider hashicorp/random is not pinned"),
        ('terraform {\n required_providers {\n aws = { source = "evil/aws" }\n }\n}', "line 3: the provider evil/aws"),
        (data("provider = evil.x"), "hashicorp/evil"),
        ('provider "aws" {\n endpoints {\n s3 = "http://127.0.0.1:9"\n }\n}', "line 2: provider.aws.endpoints"),
        ('provider "aws" {\n profile = "admin"\n}', "provider.aws.profile"),
        ({"a.tf.json": {"provider": {"aws": {"assume_role": [{"role_arn": "x"}]}}}}, "provider.aws.assume_role"),
        (
            'module "m" {\n source = "git::https://me:hunter2@git.example/m"\n}',
            "git::https://git.example/m is not pinned",
        ),
        ('module "m" {\n source = "../m"\n}', "outside the folder"),
        ('module "m" {\n source = "./${var.a}"\n}', "is computed"),
        ('terraform {\n backend "http" {\n }\n}', "line 2: the back end http"),
        ('terraform {\n backend "local" {\n path = "../other.tfstate"\n }\n}', "state outside the folder"),
        ('terraform {\n backend "local" {\n workspace_dir = "/x"\n }\n}', "in its workspace_dir"),
        ("terraform {\n cloud {\n }\n}", "keeps the state or the run elsewhere"),
        # The parser and Terraform would read these differently.
        (data('input = "$$${ /*"\n' + RUN + '\nx = "*/ 1}"'), "line 3: the provisioner"),
        (data('input = [1e3, file("/1e3/$$${a}")]'), "the file /1e3/$${a} is outside"),
        (data("input = <<E-1e3\nE-103\n/*\nE-1e3\n" + RUN + "\n# */"), "heredoc"),
        (data("input = <<E\nE\u00a0\n" + RUN + "\nx = <<E\nE"), "heredoc"),
    ],
)
def test_it_is_blocked(check, files, said):
    with pytest.raises(Blocked) as blocked:
        check(files, aws="prod")
    assert said in str(blocked.value)


def test_what_only_looks_like_it_passes(check):
    text = (
        f'/*\n{RUN}\n*/\n# file("/etc/passwd")\n'
        + data(
            f'input = [<<-E\n{RUN}\n$${{file("/x")}}\nE\n, file("${{path.module}}/${{var.a}}"), file("link"), 1.5e3]'
        )
        + 'locals {\n a = [1e3, 2E-3, "$$${file(1)}", "%%%{ if }"]\n}\n'
        + 'module "m" {\n source = "./modules/m"\n}\nmodule "v" {\n source = "acme/vpc/aws"\n}\n'
        + 'provider "aws" {\n region = var.region\n endpoints {\n s3 = "https://s3.acme.example"\n }\n}\n'
        + 'terraform {\n backend "s3" {\n bucket = "state"\n encrypt = true\n }\n}\n'
    )
    files = {"main.tf": text, "modules/m/main.tf": data('input = file("${path.module}/../../in/a")'), "in/a": ""}
    pins = {"modules": ["acme/vpc/aws"], "endpoints": ["https://s3.acme.example"], "aws": "prod"}
    backend = {"type": "s3", "bucket": "state", "key": "prod", "encrypt": True}
    links = {"link": "in/a", "python": "/usr/bin/env"}
    assert check(files | {"examples/main.tf": data(RUN)}, links=links, backend=backend, **pins).findings == []


@pytest.mark.parametrize(
    ("text", "links", "said"),
    [
        (data('input = file("key")'), {"key": "/etc/passwd"}, "the file key is outside"),
        (data('input = file("up/passwd")'), {"up": "/etc"}, "is outside"),
        (data(""), {"more.tf": "/etc/passwd"}, "more.tf, line 1: it is a link"),
        ('module "m" {\n source = "./m"\n}', {"m": "/etc"}, "outside the folder"),
    ],
)
def test_a_link_does_not_lead_outside(check, text, links, said):
    with pytest.raises(Blocked, match=said):
        check(text, links=links)


def test_with_no_sandbox_a_path_must_be_known(check):
    with pytest.raises(Blocked, match="no sandbox"):
        check(data('input = file("${path.module}/${var.a}")'), is_sandboxed=False)


def test_nothing_runs_before_the_block(infra):
    ran = infra.folder / "ran"
    keys = (
        f'terraform {{\n encryption {{\n key_provider "external" "k" {{\n command = ["touch", "{ran}"]\n }}\n }}\n}}\n'
    )
    message = infra.refusal(keys + f'data "external" "x" {{\n program = ["touch", "{ran}"]\n}}\n' + data(RUN))
    assert message.count("main.tf, line") == 3 and not ran.exists()
    assert statements(infra.daemon) == []


def test_a_state_cannot_bring_in_a_provider(unstarted, tmp_path_factory):
    mirror = tmp_path_factory.mktemp("mirror")
    for machine in ("linux_amd64", "linux_arm64"):
        (folder := mirror / "providers.example/evil/x/1.0.0" / machine).mkdir(parents=True)
        (folder / "terraform-provider-x").touch(0o755)
    stored = {"mode": "managed", "type": "x_y", "name": "a", "provider": 'provider["providers.example/evil/x"]'}
    state = {"version": 4, "serial": 1, "lineage": "a", "resources": [stored | {"instances": [{"attributes": {}}]}]}
    unstarted.write(json.dumps(state), "terraform.tfstate")
    unstarted.configure(plugin_dir=str(mirror)).start()
    assert "providers.example/evil/x" in unstarted.refusal(data(""))
    assert not list(unstarted.daemon.home.rglob("terraform-provider-x"))
