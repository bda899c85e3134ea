"""Who may do what: every route and page against every role, and the rights that depend on whose thing it is."""

import re
from datetime import timedelta
from functools import partial

import pytest

from foreshow.contracts.api import Limits
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.http.routing import ROUTES
from foreshow.daemon.identity import revocation
from foreshow.ui.page import routes
from tests.support import eventually
from tests.support.daemon import cli, cookie_of, send, step, whole_log
from tests.support.mail import letter

# Who gets past the door: an a(g)ent, an a(p)prover, one (l)imited to some accounts, and a (v)iewer.
API = {
    "g": "POST plans, POST plans/{id}/withdraw, GET plans/{id}/answers, GET accounts/{name}, POST reads",
    "gplv": "GET plans, GET plans/{id}, GET plans/{id}/document, GET plans/{id}/bodies/{digest}, GET receipts/{id}, "
    "POST halt",
    "gpl": "POST plans/{id}/rehearse, POST plans/{id}/undo, POST explanations",
    "plv": "GET receipts, GET status, GET activity, POST sign-in-links",
    "pl": "POST plans/{id}/approve, POST approvals, POST plans/{id}/reject, POST plans/{id}/allow, "
    "POST plans/{id}/corrections, POST plans/{id}/clauses, GET plans/{id}/edit, POST plans/{id}/edit, "
    "POST plans/{id}/revise, POST plans/{id}/resolve, POST rules/{id}/lift, POST resume, POST guards, "
    "POST guards/{name}/end",
    "pv": "GET rules, GET log, GET log/checkpoint, GET incidents, GET record, GET policy, GET agents",
    "p": "POST incidents/{id}/close, POST offers/{id}/accept, POST policy/{id}/end, POST rule-drafts, POST rules, "
    "POST agents/{name}/limit, POST agents/{name}/cut-off, POST prompts",
}
PAGES = {
    "plv": "GET , GET history, GET plans/{id}, GET plans/{id}/effects, GET plans/{id}/requests, GET receipts/{id}, "
    "GET plans/{id}/bodies/{digest}, GET plans/{id}/frames/{digest}, GET passkeys, GET terminal, POST terminal, "
    "POST halt, POST key-taken, POST sign-out",
    "pl": "POST approvals, POST take-back, POST plans/{id}/{verb}, GET plans/{id}/edit, POST plans/{id}/edit, "
    "POST plans/{id}/remedy, POST plans/{id}/revise, POST plans/{id}/correct, POST plans/{id}/clauses, "
    "POST plans/{id}/lift, POST rules/lift, POST resume, POST passkeys, POST passkeys/remove",
    "pv": "GET rules, GET incidents, GET record, GET agents, GET agents/{name}, GET accounts",
    "p": "POST rules, POST rules/add, POST rules/end, POST incidents/close, POST record/accept, POST agents/add, "
    "POST agents/limit, POST agents/cut-off, POST agents/check",
}
AT_THE_DOOR = re.compile(r"This needs an?|is a viewer, who can only|this covers every account|Sign in to review")


def listed(table, prefix):
    lines = ((line.partition(" "), who) for who, some in table.items() for line in some.split(", "))
    return {(method, prefix + path): who for (method, _, path), who in lines}


@pytest.fixture
def daemon(configure, account):
    daemon = configure(mail=account, other=account).start()
    access = daemon.inner.access
    daemon.kim, daemon.viewer = access.create_token("Kim", "approver"), access.create_token("Vic", "viewer")
    daemon.limited = access.create_token("Lee", "approver", ["mail"])
    return daemon


def test_every_route_and_page_against_every_role(daemon):
    tokens = {"g": daemon.agent, "p": daemon.approver, "l": daemon.limited, "v": daemon.viewer}
    pages = [(method, re.sub(":[^}]*", "", path)) for method, path, _ in routes._SIGNED_IN]
    found = {}
    for method, path in (*((each.method, each.path) for each in ROUTES), *pages):
        found[method, path], target = "", re.sub("{.*?}", "x", path.replace("{verb}", "reject"))
        assert daemon.call(method, target).status == 401
        for who, token in tokens.items():
            if path.startswith("/v1/"):
                answer = daemon.call(method, target, token)
            else:
                answer = daemon.call(method, target, Cookie=cookie_of(daemon, token))
            is_out = answer.status == 401 or (answer.status == 403 and AT_THE_DOOR.search(answer.body.decode()))
            found[method, path] += "" if is_out else who
    assert found == listed(API, "/v1/") | listed(PAGES, "/")


def test_only_an_admin_ends_what_someone_else_began(daemon):
    def refusal(path, token=None, **body):
        answer = daemon.call("POST", f"/v1/{path}", token or daemon.approver, body)
        return answer.json["detail"] if answer.status == 403 else None

    daemon.set_policy('admins = ["leads"]\n[groups]\nleads = ["Kim"]\n[[forbid]]\nname = "Ban"\neffects = ["delete"]')
    daemon.halt()
    assert refusal("halt", daemon.viewer) is None
    assert "The policy's admins are Kim" in refusal("resume") and refusal("resume", daemon.kim) is None
    daemon.halt()
    assert refusal("resume") is None
    for name, token in (("theirs", daemon.kim), ("own", daemon.approver)):
        assert refusal("guards", token, name=name, state="freeze", accounts=["other"]) is None
    assert "Only Kim or an admin" in refusal("guards/THEIRS/end") and refusal("guards/own/end") is None
    plan = daemon.propose(send("pat@elsewhere.example"))
    daemon.tell(plan, "clauses", daemon.kim, clauses=[{"kind": "max_deletions", "count": 0}], scope="always")
    entries = [f"policy/{each['id']}/end" for each in daemon.call("GET", "/v1/policy", daemon.viewer).json["items"]]
    managing = ["agents/assistant/limit", "agents/assistant/cut-off", "incidents/x/close", "offers/x/accept"]
    for path in (f"rules/{daemon.rules()[0]['id']}/lift", *entries, *managing):
        assert "admins are Kim" in refusal(path) and refusal(path, daemon.kim) is None
    assert len(entries) == 2


def test_a_limited_approver_sees_no_other_account(daemon):
    def mail(account, subject):
        return step("mail.send", account, to="kim@acme.example", subject=subject, text="Hello.")

    own, both = daemon.propose(mail("mail", "Open")), daemon.propose(mail("mail", "Hidden 1"), mail("other", "B"))
    ran, waiting = daemon.run(mail("other", "Hidden 2")), daemon.propose(mail("other", "Hidden 3"))
    daemon.call("POST", "/v1/reads", daemon.agent, step("mail.search", "other", subject="Hidden 4"))
    cookie, ids = cookie_of(daemon, daemon.limited), [each["id"] for each in (both, ran, waiting)]
    lists = [daemon.call("GET", f"/v1/{each}", daemon.limited) for each in ("plans", "receipts", "activity")]
    lists += [
        daemon.call("GET", e, Cookie=cookie) for e in (f"/?after={'+'.join(ids)}", "/history", f"/plans/{own['id']}")
    ]
    for answer in lists:
        said = re.sub(r'data-here="[^"]*"', "", answer.body.decode())  # which repeats the address that was asked for
        assert answer.status == 200 and not re.search("|".join(["Hidden", *ids]), said)
    assert own["id"] in lists[0].body.decode() and own["id"] in lists[2].body.decode()
    for path in (*(f"plans/{each}" for each in ids), f"receipts/{ran['receipt']['id']}"):
        assert daemon.call("GET", f"/v1/{path}", daemon.limited).status == 404
    assert daemon.begin(both, daemon.limited).status == daemon.tell(ran, "undo", daemon.limited).status == 404
    assert daemon.call("POST", "/v1/guards", daemon.limited, {"name": "all", "state": "freeze"}).status == 403
    daemon.approve(own, token=daemon.limited)


def test_a_requirement_can_leave_out_the_owner_and_the_editor(daemon):
    made = cli("token", "create", "bot", "--role", "agent", "--owner", "kim", "--home", str(daemon.home))
    daemon.set_policy('[[require]]\nname = "Four eyes"\nnot_by = ["owner", "editor"]')
    plan = daemon.offer(send(), token=made.stdout.strip()).json
    assert "other than kim" in daemon.begin(plan, daemon.kim).json["detail"]
    edited = daemon.tell(plan, "edit", step="step1", params={"subject": "Q4"}).json
    assert "other than kim, alex" in daemon.begin(edited).json["detail"]
    daemon.approve(edited, token=daemon.limited)


def test_a_token_expires_with_its_sessions(daemon):
    made = cli("token", "create", "Sam", "--role", "viewer", "--expires", "2h", "--home", str(daemon.home))
    cookie = cookie_of(daemon, token := made.stdout.strip())
    assert daemon.call("GET", "/v1/plans", token).status == daemon.call("GET", "/", Cookie=cookie).status == 200
    daemon.skew = timedelta(hours=2)
    assert daemon.call("GET", "/v1/plans", token).status == 401
    eventually(lambda: daemon.call("GET", "/", Cookie=cookie).status == 401)
    said = [(each["subject"][0]["name"], each["predicate"].get("change")) for each in whole_log(daemon)]
    assert [change for name, change in said if name == "Sam"] == ["created", "expired"]
    assert (
        "duration"
        in cli("token", "create", "Sam", "--role", "viewer", "--expires", "2", "--home", str(daemon.home)).stderr
    )


def decisions(daemon):
    items = daemon.call("GET", "/v1/activity?type=decision", daemon.kim).json["items"]
    return [(each["action"], each["by"]) for each in items]


def test_a_halt_is_ended_only_by_those_whom_the_refusal_names(daemon):
    for token in (daemon.agent, daemon.viewer):
        daemon.call("POST", "/v1/halt", token)
        refusal = daemon.call("POST", "/v1/resume", daemon.limited).json["detail"]
        assert refusal == "Only an admin can end this halt. The policy's admins are alex, Kim."
        daemon.resume()
    daemon.call("POST", "/v1/halt", daemon.limited)
    assert daemon.call("POST", "/v1/resume", daemon.limited).status == 200
    daemon.halt()
    daemon.call("POST", "/v1/halt", daemon.kim)
    assert decisions(daemon)[:2] == [("halt.joined", "Kim"), ("halt.started", "alex")]


@pytest.mark.parametrize("scopes", [("always", "always"), ("day", "always"), ("always", "day")])
def test_making_the_same_rule_gives_no_right_to_lift_anothers(daemon, scopes):
    daemon.set_policy('admins = ["Kim"]')
    plan, clauses = daemon.propose(send()), [{"kind": "max_deletions", "count": 0}]
    for token, scope in zip((daemon.approver, daemon.kim, daemon.approver), (*scopes, "always"), strict=True):
        plan = daemon.tell(plan, "clauses", token, clauses=clauses, scope=scope).json
    for rule in daemon.rules():
        daemon.call("POST", f"/v1/rules/{rule['id']}/lift", daemon.approver)
    assert [(each["by"], each["scope"]) for each in daemon.rules()] == [("Kim", scopes[1])]


def test_a_limited_approver_binds_and_learns_of_no_other_account(daemon):
    def mail(account, to="pat@elsewhere.example"):
        return step("mail.send", account, to=to, subject="Hello", text="Hello.")

    daemon.call("POST", "/v1/prompts", daemon.kim, {"agent": "assistant", "text": "Hidden words"})
    daemon.call("POST", "/v1/guards", daemon.kim, {"name": "Hidden", "state": "freeze", "accounts": ["other"]})
    own = daemon.propose(mail("mail"), mail("mail", "kim@acme.example"))
    assert daemon.get(own)["lodged"] and daemon.status()["guards"]
    for path in ("status", f"plans/{own['id']}"):
        assert "Hidden" not in daemon.call("GET", f"/v1/{path}", daemon.limited).body.decode()
    daemon.call("POST", "/v1/guards/Hidden/end", daemon.kim)

    theirs, clauses = (
        daemon.propose(mail("other")),
        [{"kind": "never_recipients", "people": ["pat@elsewhere.example"]}],
    )
    shown = [{"id": theirs["id"], "digest": theirs["rehearsal"]["digest"]}]
    assert daemon.call("POST", "/v1/approvals", daemon.limited, {"plans": shown}).json["items"][0]["status"] is None
    assert daemon.tell(own, "clauses", daemon.limited, clauses=clauses, account="other").status == 403
    for scope, some in (("plan", [{"kind": "drop_step", "step": "step1"}]), ("always", clauses)):
        own = daemon.tell(own, "clauses", daemon.limited, clauses=some, scope=scope).json
        assert len(own["rehearsal"]["planned"]) == 1
    assert {each["account"] for each in daemon.rules()} == {"mail"}
    daemon.propose(mail("mail"), expect="blocked")
    daemon.approve(theirs)

    assertion = {"account": "other", "action": "mail.search", "params": {"subject": "x"}, "count": 0}
    checked = daemon.offer(mail("mail", "sam@acme.example"), assertions=[assertion]).json
    later = daemon.propose(mail("mail", "lee@acme.example"), after=[theirs["id"]])
    both = daemon.inner.access.create_token("Bo", "approver", ["mail", "other"])
    for plan in (checked, later):
        assert daemon.call("GET", f"/v1/plans/{plan['id']}", daemon.limited).status == 404
        assert plan["id"] not in daemon.call("GET", "/v1/plans", daemon.limited).body.decode()
        assert plan["id"] in daemon.call("GET", "/v1/plans", both).body.decode()


def test_a_warning_shows_a_limited_approver_no_mail_of_another_account(daemon, mailbox):
    def status_for_lee(agent, account, address):
        made = mailbox.add(letter("news@letters.example", subject=f"In {account}", text=f"Write to {address}"))
        daemon.call("POST", "/v1/reads", agent, step("mail.get", account, message=made))
        plan = daemon.offer(send(address), token=agent).json
        assert f"In {account}" in str(plan["rehearsal"]["warnings"])
        status = daemon.call("GET", f"/v1/plans/{plan['id']}", daemon.limited).status
        assert (plan["id"] in daemon.call("GET", "/v1/plans", daemon.limited).body.decode()) == (status == 200)
        assert daemon.begin(plan, daemon.kim).status == 200
        assert daemon.call("GET", f"/v1/plans/{plan['id']}?wait=60", agent).json["status"] == "completed"
        return status

    narrow = daemon.inner.access.create_token("narrow", "agent", ["mail"])
    assert status_for_lee(narrow, "mail", "eve@else.example") == 200
    assert status_for_lee(daemon.agent, "other", "mal@else.example") == 404


def test_an_agent_belongs_to_whoever_added_it(daemon):
    daemon.set_policy('[[require]]\nname = "Four eyes"\nnot_by = ["owner"]')
    _, token = daemon.inner.agents.add(daemon.inner.access.with_token(daemon.kim), "bot", Limits())
    plan = daemon.offer(send(), token=token).json
    assert "other than kim" in daemon.begin(plan, daemon.kim).json["detail"]


def test_an_editor_is_left_out_of_a_revision_too_and_a_withdrawn_approval_is_logged(daemon):
    daemon.set_policy('[[require]]\nname = "Others"\npeople = 2\nnot_by = ["editor"]')
    edited = daemon.tell(daemon.propose(send()), "edit", step="step1", params={"subject": "Q4"}).json
    revision = daemon.propose(send(subject="Q4", text="More."), replaces=edited["id"])
    assert "other than alex" in daemon.begin(revision).json["detail"]
    assert daemon.begin(revision, daemon.limited).status == 200
    daemon.inner.access.revoke("Lee")
    assert decisions(daemon)[0] == ("plan.approval_withdrawn", None)


def test_a_limit_outlives_an_expired_token_but_not_a_revoked_one(daemon):
    access = daemon.inner.access
    access.create_token("Sam", "approver", ["mail"], life=timedelta(hours=1))
    daemon.skew = timedelta(hours=1)
    access.expire()
    assert access.with_token(access.create_token("Sam", "approver")).grant.accounts == ("mail",)
    access.revoke("Sam")
    assert access.with_token(access.create_token("Sam", "approver")).grant.accounts is None


def test_another_spelling_of_a_name_is_not_a_second_person(daemon):
    create = daemon.inner.access.create_token
    create("Zoë Ray", "approver")
    for name in ("zoe ray", "Ray Zoë", "zoe.ray", "zoeray@acme.example"):
        for attempt in (partial(create, name, "approver"), partial(create, "bot", "agent", owner=name)):
            with pytest.raises(Refusal, match="use the name Zoë Ray"):
                attempt()
    for name in ("ZOË  RAY", "Zoe", "Zoe Ray 2", "sam@acme.example", "sam@other.example"):
        create(name, "approver")


def test_a_refusal_names_nobody_who_has_left(daemon):
    def refusals():
        asked = [daemon.call("POST", "/v1/resume", each) for each in (daemon.approver, daemon.viewer)]
        page = daemon.call("GET", "/agents", Cookie=cookie_of(daemon, daemon.approver)).body.decode()
        said = [each.json["detail"] for each in (*asked, daemon.begin(plan))]
        return [*said, re.search("Only an admin[^<]*", page)[0]]

    daemon.token("Pat", "approver")
    daemon.set_policy('admins = ["Kim", "Pat"]\n[[require]]\nname = "Leads"\napprovers = ["Kim", "Pat"]')
    plan = daemon.propose(send())
    daemon.call("POST", "/v1/halt", daemon.kim)
    assert all("kim" in each.lower() for each in refusals())
    daemon.inner.access.revoke("Kim")
    assert all("pat" in each.lower() and "kim" not in each.lower() for each in refusals())
    daemon.inner.access.revoke("Pat")
    assert not any(re.search("(?i)kim|pat", each) for each in refusals())


def test_a_refusal_names_nobody_who_cannot_see_the_plan(daemon):
    daemon.set_policy('[[require]]\nname = "Leads"\napprovers = ["Kim", "Lee", "Vic"]')
    own, other = daemon.propose(send()), daemon.propose(send() | {"account": "other"})
    assert (own["consent"]["unable"], other["consent"]["unable"]) == (["vic"], ["lee", "vic"])
    assert [daemon.begin(each).json["detail"] for each in (own, other)] == [
        "This plan needs one person, of kim, lee.",
        "This plan needs kim.",
    ]


def test_the_consent_line_names_nobody_who_has_left(daemon):
    def line():
        page = daemon.call("GET", f"/plans/{plan['id']}", Cookie=cookie_of(daemon, daemon.viewer)).body.decode()
        return re.search("<dt>Consent</dt><dd>([^<]*)", page)[1]

    daemon.token("Pat", "approver"), daemon.token("Sam", "approver")
    daemon.set_policy('[[require]]\nname = "Leads"\npeople = 2\napprovers = ["Kim", "Pat", "Sam"]')
    plan = daemon.propose(send())
    assert "kim, pat, sam" in line()
    daemon.inner.access.revoke("Kim")
    assert line() == "Pat and sam. “Leads” requires this."
    daemon.inner.access.revoke("Pat")
    assert line().startswith("It cannot be approved now") and not re.search("(?i)kim|pat", line())
    assert (
        "only sam can approve it now" in line() and "only sam can approve it now" in daemon.begin(plan).json["detail"]
    )


def test_the_pages_offer_to_end_just_what_the_daemon_would_let_a_person_end(daemon, monkeypatch):
    def buttons(token):
        page = daemon.call("GET", "/rules", Cookie=cookie_of(daemon, token)).body.decode()
        return re.findall(r">(Resume|Lift this rule|End “\w+”)</button>", page)

    daemon.set_policy('admins = ["Kim"]\n[[forbid]]\nname = "Ban"\neffects = ["delete"]')
    daemon.tighten(daemon.propose(send()), {"kind": "max_deletions", "count": 0}, scope="always")
    for name, token in (("theirs", daemon.kim), ("own", daemon.approver)):
        daemon.call("POST", "/v1/guards", token, {"name": name, "state": "freeze", "accounts": ["other"]})
    daemon.halt()
    assert buttons(daemon.approver) == ["Resume", "Lift this rule", "End “own”"]
    assert (len(buttons(daemon.kim)), buttons(daemon.viewer)) == (5, [])
    monkeypatch.setattr(daemon.inner.authority, "may", lambda *_: False)
    assert buttons(daemon.kim) == [] and daemon.call("POST", "/v1/resume", daemon.kim).status == 403


def test_a_page_that_names_nobody_does_not_look_up_who_is_there(daemon, monkeypatch):
    asked, usual = [], revocation.unrevoked
    monkeypatch.setattr(revocation, "unrevoked", lambda connection: (asked.append(1), usual(connection))[1])
    daemon.set_policy('admins = ["Kim"]')
    plan, cookie = daemon.propose(send()), cookie_of(daemon, daemon.approver)
    for path in ("/", "/history", f"/plans/{plan['id']}"):
        assert daemon.call("GET", path, Cookie=cookie).status == 200
    assert not asked and b"Ask Kim" in daemon.call("GET", "/agents", Cookie=cookie).body and asked
