from tests.support import eventually
from tests.support.daemon import send, step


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
    daemon.approve(waiting)
    configure('own_domains = ["acme.example"]\nkeep_bodies = "9d"', mail=account)
    eventually(lambda: daemon.status()["config_problem"] == "A change to `keep_bodies` needs a restart.")
    assert daemon.call("GET", "/v1/accounts/more", daemon.agent).status == 422
