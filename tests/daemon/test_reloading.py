from tests.support import eventually
from tests.support.daemon import send, step, whole_log


def test_the_config_is_reloaded_and_the_last_good_one_kept(daemon, configure, account):
    waiting, kept = daemon.propose(send()), daemon.inner.accounts.by_name["mail"]
    configure(mail=account, more=account | {"preview_only": True})
    eventually(lambda: daemon.call("GET", "/v1/accounts/more", daemon.agent).status == 200)
    assert daemon.inner.accounts.by_name["mail"] is kept
    assert (
        daemon.problem(step("mail.send", "more", to="kim@acme.example", subject="a", text="b"))["code"]
        == "preview_only"
    )
    (daemon.home / "foreshow.toml").write_text("[accounts.mail]\nadapter = 'male'")
    assert "last good one" in eventually(lambda: daemon.status()["config_problem"])
    assert "! foreshow.toml was not loaded" in daemon.cli("status").stdout
    daemon.approve(waiting)
    configure('own_domains = ["acme.example"]\nkeep_bodies = "9d"', mail=account)
    eventually(lambda: daemon.status()["config_problem"] == "A change to `keep_bodies` needs a restart.")
    assert daemon.call("GET", "/v1/accounts/more", daemon.agent).status == 422


def test_a_waiting_plan_does_not_run_on_an_account_that_has_changed_or_gone(configure, account, smtp):
    daemon = configure(mail=account, old=account).start()
    daemon.set_policy('[[forbid]]\nname = "Keep"\naccounts = ["old"]\neffects = ["delete"]')
    moved, gone = daemon.propose(send()), daemon.propose(send(account="old"))
    configure(mail=account | {"address": "someone@acme.example"}, renamed=account)
    assert "old" in eventually(lambda: daemon.status()["policy_problem"])
    for plan in (moved, gone):
        daemon.approve(plan, "stale")
    assert smtp.deliveries == []


def test_a_file_that_is_saved_in_part_loses_no_event_and_signs_nobody_out(configure, account, receiver):
    sso = '[sso]\nissuer = "http://127.0.0.1:1"\nclient_id = "a"\nroles = [{ groups = ["*"], role = "viewer" }]\n'
    hook = f'[notify.siem]\nwebhook = "http://{receiver.host}/siem"\nsecret = {{ env = "MAIL_PASSWORD" }}'
    daemon = configure(sso + hook, mail=account).start()
    configure("", mail=account)
    assert "Removing [sso] needs a restart" in eventually(lambda: daemon.status()["config_problem"])
    configure(sso, mail=account)
    eventually(lambda: not daemon.status()["config_problem"])
    daemon.halt()
    configure(sso + hook, mail=account)
    eventually(lambda: "activity.halt.started" in [each["type"] for each in receiver.at("/siem")])


def test_rights_that_change_while_the_daemon_is_stopped_are_in_the_log(configure, account):
    def logged_after(top, policy="version = 1"):
        before = len(whole_log(daemon))
        daemon.stop()
        configure(top, mail=account)
        (daemon.home / "policy.toml").write_text(policy)
        return [
            (each["predicate"]["type"], each["predicate"]["details"]) for each in whole_log(daemon.start())[before:]
        ]

    sso = '[sso]\nissuer = "http://127.0.0.1:1"\nclient_id = "a"\nclient_secret = { env = "MAIL_PASSWORD" }\n'
    viewers, approvers = (sso + f'roles = [{{ groups = ["*"], role = "{each}" }}]' for each in ("viewer", "approver"))
    daemon = configure(mail=account).start()
    assert [*dict(logged_after(viewers))] == ["policy", "config"]
    assert logged_after(viewers) == []
    found = dict(logged_after(approvers, 'version = 1\nadmins = ["Kim"]'))
    assert found["config"]["people"]["roles"][0]["role"] == "approver" and "Kim" in found["policy"]["text"]
    assert "client_secret" not in str(found)
    assert dict(logged_after(""))["config"]["sso"] is None
