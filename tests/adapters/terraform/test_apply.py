"""Previews and applies with real OpenTofu, on `terraform_data`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from foreshow.adapters.kit import Blocked
from foreshow.adapters.kit.wire import sandbox
from foreshow.adapters.terraform.plan import Plan
from tests.support import eventually, program
from tests.support.aws import effects
from tests.support.daemon import codes, whole_log


def data(name, body=""):
    return f'resource "terraform_data" "{name}" {{\n{body}\n}}\n'


def said(plan):
    return " ".join(each["summary"] for each in plan["rehearsal"]["would"])


def by_hand(infra, *arguments):
    return subprocess.run([program("tofu"), *arguments], cwd=infra.folder, check=True, capture_output=True).stdout


def test_each_kind_of_change_is_shown_applied_once_and_read_back(infra):
    first = "".join(data(name, 'input = "a"\ntriggers_replace = 1') for name in ("db", "web", "old", "kept", "was"))
    plan = infra.propose(first)
    assert [each.name for each in infra.folder.iterdir()] == ["main.tf"]
    assert [each["operation"] for each in plan["rehearsal"]["planned"][0]["calls"]] == ["plan"]
    assert any(
        each.get("type") == "preview_call" or "preview_call" in json.dumps(each) for each in whole_log(infra.daemon)
    )
    infra.write(data("rewritten"))  # after the preview, so it counts for nothing
    infra.daemon.approve(plan)
    assert sorted(infra.state) == ["db", "kept", "old", "was", "web"]
    database = infra.state["db"]["id"]
    plan = infra.propose(
        data("db", 'input = "a"\ntriggers_replace = 2')
        + data("web", 'input = "b"\ntriggers_replace = 1')
        + data("now", 'input = "a"\ntriggers_replace = 1')
        + data("found")
        + "moved {\n from = terraform_data.was\n to = terraform_data.now\n}\n"
        + "removed {\n from = terraform_data.kept\n lifecycle {\n destroy = false\n }\n}\n"
        + 'import {\n to = terraform_data.found\n id = "x1"\n}\n'
    )
    assert [(each["change"], each["name"].partition(".")[2]) for each in effects(plan, "resource")] == [
        *(("delete", "db"), ("create", "db"), ("delete", "old")),
        *(("update", name) for name in ("found", "kept", "now", "web")),
    ]
    for words in ("triggers_replace from 1 to 2: it is deleted before", "Imports", "Forgets", "Moves", "are not known"):
        assert words in said(plan)
    (web,) = effects(plan, name="terraform_data.web")
    assert (web["before"], web["after"], codes(plan)) == ({"input": "a"}, {"input": "b"}, ["replaced"])
    contents = infra.daemon.contents(plan)
    assert '+input = "b"' in contents["Changes to the sources since Foreshow last applied them"]
    done = infra.daemon.approve(plan)
    assert sorted(infra.state) == ["db", "found", "now", "web"] and infra.state["db"]["id"] != database
    assert done["receipt"]["steps"][0]["mode"] == "unverified"
    assert {e["basis"] for e in done["receipt"]["did"] if e.get("change") == "create"} == {"observed"}
    assert infra.daemon.begin(plan).status == 409
    assert "finds no change" in infra.refusal()
    infra.apply(destroy=True, targets=["terraform_data.web"])
    assert sorted(infra.state) == ["db", "found", "now"]
    eventually(lambda: not infra.runs)


def test_a_changed_state_makes_it_stale_and_an_empty_one_is_warned_of(infra):
    infra.apply(data("a", "input = 1"))
    plan = infra.propose(data("a", "input = 2"))
    infra.write(data("a", "input = 3"))
    by_hand(infra, "apply", "-auto-approve")
    assert "state has changed" in infra.daemon.approve(plan, "stale")["problems"][0]["message"]
    plan, path = infra.propose(data("a", "input = 2")), infra.folder / "terraform.tfstate"
    path.write_text(path.read_text().replace('"value":3', '"value":4'))  # which leaves the serial as it is
    assert "terraform_data.a has been changed" in infra.daemon.approve(plan, "stale")["problems"][0]["message"]
    path.unlink()
    assert "foreign_state" in codes(infra.propose())
    by_hand(infra, "apply", "-auto-approve")
    assert "foreign_state" in codes(infra.propose(destroy=True))


def test_a_protected_resource_blocks_the_plan_and_the_agent_is_told_why(infra):
    infra.apply(data("orders") + data("cache"))
    blocked = infra.daemon.correct(infra.propose(destroy=True), "do not delete terraform_data.orders", expect="blocked")
    seen = infra.daemon.call("GET", f"/v1/plans/{blocked['id']}", infra.daemon.agent).json
    assert "terraform_data.orders" in seen["problems"][0]["message"]
    infra.daemon.set_policy('[[forbid]]\nname = "No deleting"\neffects = ["delete"]')
    assert "No deleting" in infra.refusal(data("orders") + data("cache", "triggers_replace = 1"))


def test_a_clause_follows_a_module_through_keys_moves_and_masks(infra):
    infra.write(data("x"), "m/main.tf")
    module = 'module "orders" {\n source = "./m"\n for_each = toset(["eu"])\n}\n'
    infra.apply(module + data("pool", 'for_each = toset(["carts"])'))
    moved = 'moved {\n from = module.orders["eu"].terraform_data.x\n to = terraform_data.x\n}\n'
    secret = 'variable "password" {\n default = ["orders", "carts"]\n}\n'
    plan = infra.propose(
        secret + moved + data("x", "triggers_replace = 1") + data("pool", 'for_each = toset(["carts"])')
    )
    assert 'Until now it was module.orders["eu"].terraform_data.x.' in said(plan)
    for words in ("do not delete module.orders", "keep terraform_data.x"):
        (clause,) = infra.daemon.understand(plan, words)["clauses"]
        assert clause["name"] == words.split()[-1]
    infra.daemon.correct(plan, 'do not replace module.orders["eu"]', expect="blocked")
    plan = infra.propose(secret + module)
    assert 'Deletes terraform_data.pool["(sensitive)"]' in said(plan)
    infra.daemon.tighten(plan, {"kind": "protect_resources", "name": '*["carts"]'}, expect="blocked")


def test_the_state_and_the_variables_are_those_that_terraform_would_use(infra):
    backend = 'terraform {{\n backend "local" {{\n path = "{}"\n }}\n}}\n'.format
    infra.write(backend("terraform.tfstate"), "backend_override.tf")
    infra.write('size = "tiny"\n', "über.auto.tfvars")
    sources = backend("old.tfstate") + 'variable "size" {}\n' + data("a", "input = var.size") + data("b")
    plan = infra.propose(sources, variables={"size": "large"}, targets=["terraform_data.a"])
    assert plan["rehearsal"]["planned"][0]["where"]["Limited to"] == "terraform_data.a"
    infra.daemon.approve(plan)
    assert infra.state["a"]["input"]["value"] == "large"
    (shown,) = (text for title, text in infra.daemon.contents(infra.propose()).items() if "sources" in title)
    assert '+resource "terraform_data" "b"' in shown and "foreshow" not in shown


def test_a_pinned_back_end_must_be_in_a_file_that_counts(unstarted):
    unstarted.write(data("a"), "main.tofu")
    unstarted.configure(backend='{ type = "local", path = "pinned.tfstate" }').start()
    assert "ignores the file" in unstarted.refusal('terraform {\n backend "local" {}\n}\n')


def test_slight_changes_are_shown_and_a_failed_apply_reports_its_moves(infra):
    infra.apply(data("a", "input = 1") + data("b", 'input = ""') + data("was") + data("kept"))
    imported = data("found", "triggers_replace = 1") + 'import {\n to = terraform_data.found\n id = "x"\n}\n'
    plan = infra.propose(data("a", "input = true") + data("b") + imported)
    for words in ("input from 1 to true", 'input from "" to null', "this plan imports it first"):
        assert words in said(plan)
    failing = (
        'lifecycle {\n precondition {\n condition = timestamp() == terraform_data.a.id\n error_message = "No."\n}\n}'
    )
    plan = infra.propose(
        data("a", "input = 1")
        + data("b", 'input = ""')
        + data("now")
        + data("z", failing)
        + "moved {\n from = terraform_data.was\n to = terraform_data.now\n}\n"
        + "removed {\n from = terraform_data.kept\n lifecycle {\n destroy = false\n }\n}\n"
    )
    did = infra.daemon.approve(plan, "diverged")["receipt"]["did"]
    assert sorted(each["summary"].split()[0] for each in did) == ["Forgot", "Moved"]
    assert sorted(infra.state) == ["a", "b", "now"]


def test_an_agent_s_terminal_shows_the_preview_without_the_sources(infra):
    plan, agent = infra.propose(data("a", "# only for approvers")), infra.daemon.agent
    env = os.environ | {"FORESHOW_URL": infra.daemon.url, "FORESHOW_TOKEN": agent}
    command = [Path(sys.executable).with_name("foreshow"), "show", plan["id"]]
    shown = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout
    assert "Only an approver can read" in shown and "only for approvers" not in shown and "Expires" in shown


def test_secrets_are_masked_by_mark_and_by_value(infra, caplog):
    variable = 'variable "pw" {\n sensitive = true\n}\n'
    infra.write('pw = "hunter2-file"\n', "terraform.tfvars")
    done = infra.apply(variable + data("a", "input = var.pw"), variables={"pw": "hunter2-old"})
    copies = data("b", 'input = "x-${terraform_data.a.output}"') + data("c", "input = nonsensitive(var.pw)")
    then = infra.apply(
        variable + data("a", 'input = "hunter2-old" == var.pw ? var.pw : ""') + copies, variables={"pw": "hunter2-old"}
    )
    last = infra.propose(variable + data("a", "input = var.pw") + copies, variables={"pw": "hunter2-new"})
    assert effects(last, name="terraform_data.a")[0]["after"] == {"input": "(sensitive, changed)"}
    shown = [done, then, last, *map(infra.daemon.contents, (done, then, last)), whole_log(infra.daemon)]
    assert "hunter2" not in json.dumps(shown) + caplog.text
    failing = variable + data("a", "input = tonumber(nonsensitive(var.pw))")
    assert "hunter2" not in infra.refusal(failing, variables={"pw": "hunter2-new"})


def test_bad_input_gives_the_cause_and_the_remedy(infra):
    assert "no .tf file" in infra.refusal()
    assert "main.tf, line 2" in infra.refusal(data("a", "input = = 1"))
    assert "main.tf, line 2: Unsupported argument" in infra.refusal(data("a", "size = 1"))
    needs = 'variable "size" {}\n' + data("a", "input = var.size")
    assert "Give it in `variables`" in infra.refusal(needs)
    assert "no variable 'sise'" in infra.refusal(variables={"sise": 1})
    infra.apply(variables={"size": 1.5})
    holder = (
        "import fcntl, sys; file = open(sys.argv[1], 'a'); fcntl.lockf(file, fcntl.LOCK_EX); print(flush=True); input()"
    )
    command = [sys.executable, "-c", holder, infra.folder / "terraform.tfstate"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert "holds the lock" in infra.refusal(variables={"size": 2})
        other.stdin.write(b"\n")
    eventually(lambda: not infra.runs)


def test_a_resource_of_an_unknown_mode_is_not_passed_over():
    change = {"address": "a_b.c", "mode": "new", "type": "a_b", "name": "c", "change": {"actions": ["delete"]}}
    with pytest.raises(Blocked, match="not a plan"):
        Plan(json.dumps({"format_version": "1.2", "resource_changes": [change]}))


def test_a_missing_program_is_named(unstarted):
    unstarted.configure(program="/nowhere/tofu").start()
    assert "There is no program /nowhere/tofu" in unstarted.refusal(data("a"))


@pytest.mark.parametrize("is_sandboxed", [True, False])
def test_the_program_gets_only_its_own_environment(unstarted, monkeypatch, is_sandboxed):
    if not is_sandboxed:
        monkeypatch.setattr(sandbox, "works", lambda: False)
    elif not (program("bwrap") and sandbox.works()):
        pytest.skip("this machine forbids what bubblewrap needs")
    for name, value in {
        "TF_CLI_ARGS": "-destroy",
        "TF_VAR_role": "the daemon's",
        "READER": "r-login",
        "WRITER": "w-login",
    }.items():
        monkeypatch.setenv(name, value)
    logins = {"read_env": '{ TF_VAR_login = { env = "READER" } }', "env": '{ LOGIN = { env = "WRITER" } }'}
    unstarted.configure(allow=["terraform_data.a"], **logins).start()
    secret = unstarted.daemon.home / "signing-key.pem"
    check = f"test $LOGIN = w-login && test {'!' if is_sandboxed else ''} -e {secret}"
    body = f'input = [var.role, var.login == "r-login"]\nprovisioner "local-exec" {{\n command = "{check}"\n}}'
    plan = unstarted.propose('variable "role" {\n default = "none"\n}\nvariable "login" {}\n' + data("a", body))
    assert effects(plan, change="create")[0]["after"] == {"input": ["none", True]}
    assert len(effects(plan, "unknown")[0]["may_hide"]) == 5 and "main.tf, line 7" in said(plan)
    unstarted.daemon.approve(plan)


def test_a_failure_half_way_says_what_was_done(unstarted):
    unstarted.configure(allow=["terraform_data.b"]).start()
    failing = data("b", 'input = terraform_data.a.id\nprovisioner "local-exec" {\n command = "exit 3"\n}')
    ended = unstarted.daemon.approve(unstarted.propose(data("a") + failing), "diverged")
    assert "exit status 3" in ended["receipt"]["steps"][0]["detail"]
    assert [each["summary"][:48] for each in ended["receipt"]["did"]] == [
        "Created terraform_data.a.",
        "Not known: how far the work on terraform_data.b ",
    ]


class TestInterruptions:
    SLOW = (
        data("first")
        + data("slow", 'input = terraform_data.first.id\nprovisioner "local-exec" {\n command = "exec sleep 60"\n}')
        + data("last", "input = terraform_data.slow.id")
    )

    def under_way(self, infra):
        plan = infra.propose(self.SLOW)
        infra.daemon.begin(plan)
        eventually(
            lambda: (
                "1 change finished, and working on terraform_data.slow" in (infra.daemon.get(plan)["progress"] or "")
            )
        )
        return plan

    def applying(self, infra):
        """The id of the process that applies this test's plan."""
        (run,) = infra.runs
        for each in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                words = each.read_bytes().decode(errors="replace").split("\0")
                if words[1:2] == ["apply"] and str(run / "saved") in words:
                    return int(each.parent.name)
        return None

    def test_a_halt_stops_it_gently(self, unstarted):
        daemon = unstarted.configure(allow=["terraform_data.slow"]).start()
        plan = self.under_way(unstarted)
        daemon.halt()
        assert "stopped by the halt" in daemon.becomes(plan, "diverged")["receipt"]["steps"][0]["detail"]
        assert sorted(unstarted.state) == ["first", "slow"]
        assert not list(unstarted.folder.glob(".*.lock.info"))

    def test_after_a_kill_it_never_runs_again(self, unstarted):
        daemon = unstarted.configure(allow=["terraform_data.slow"]).start()
        plan = self.under_way(unstarted)
        os.kill(self.applying(unstarted), signal.SIGKILL)
        ended = daemon.becomes(plan, "unknown")
        for words in ("Finished: terraform_data.first.", "In doubt: terraform_data.slow.", "lock may still be held"):
            assert words in ended["receipt"]["steps"][0]["detail"]
        assert daemon.begin(plan).status == 409 and not self.applying(unstarted) and not unstarted.state

    @pytest.mark.parametrize("both", [True, False])
    def test_a_daemon_that_is_killed_reads_the_events_after_a_restart(self, unstarted, both):
        daemon = unstarted.configure(allow=["terraform_data.slow"]).fork()
        plan = self.under_way(unstarted)
        daemon.signal(signal.SIGSTOP)
        if both:
            os.kill(self.applying(unstarted), signal.SIGKILL)
        daemon.stop()
        ended = daemon.start().becomes(plan, "unknown")
        did = " ".join(each["summary"] for each in ended["receipt"]["did"])
        assert "Created terraform_data.first." in did and "Created terraform_data.last" not in did
        assert (
            ("In doubt: terraform_data.slow." in did and "lock may" in did)
            if both
            else "terraform_data.slow came" in did
        )
        assert sorted(unstarted.state) == ([] if both else ["first", "slow"])
        assert len(ended["receipt"]["steps"][0]["acts"]) == 1 and not self.applying(unstarted)
