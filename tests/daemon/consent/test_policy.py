"""Graduated consent, on mail: what a policy forbids, whom it requires, what runs alone, and what is learnt."""

import codecs
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pytest

from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.passkeys import Passkey
from foreshow.contracts.policy import file as policy_file
from foreshow.daemon import policy_check
from foreshow.daemon.identity.tokens import principal
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store.database import Database
from foreshow.receipts.verify import verify
from tests.support.command import cli
from tests.support.daemon import codes, send, statements, step
from tests.support.mail import letter, newsletter

KIM, EVE = "kim@acme.example", "eve@else.example"
TIDY = """
[[envelope]]
name = "Tidy"
effects = ["update mail.message", "delete mail.message"]
blast_radius = 2
"""
NO_OUTSIDERS = """
[[forbid]]
name = "Inside only"
unless = [{ kind = "only_recipients", people = ["acme.example"] }]
"""
TWO = """
[groups]
Board-Members = ["Alex", "kim", "lee"]
[[require]]
name = "Four eyes"
effects = ["message"]
people = 2
approvers = ["board-members"]
"""
MAY_SEND = f"""
[[envelope]]
name = "Notes"
effects = ["message", "create mail.message"]
blast_radius = 5
[[exception]]
name = "Notes to colleagues"
owner = "Alex"
until = {datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}
irreversible = ["message"]
targets = ["acme.example"]
plans_per_day = 2
budget = [{{ kind = "max_people", count = 2, per = "day" }}]
"""


def checks(plan):
    return {each["name"]: each["passed"] for each in plan["rehearsal"]["checks"]}


def why(plan):
    return " ".join(plan["consent"]["because"])


def notes(daemon):
    return [
        (e["predicate"]["type"], e["predicate"]["change"], e["predicate"]["by"])
        for e in statements(daemon)
        if "oversight" in e["predicateType"]
    ]


@pytest.fixture
def mark(mailbox):
    return lambda count=1: step("mail.label", messages=[mailbox.add(newsletter(n)) for n in range(count)], add="read")


def test_with_no_policy_every_plan_needs_one_person_and_answers_three_questions(daemon, mark):
    plan = daemon.propose(mark(), send([KIM, EVE]))
    rehearsal = plan["rehearsal"]
    assert (rehearsal["touches"], rehearsal["breaks"]) == (
        "2 people, 2 mail messages.",
        "Nothing depends on what it changes.",
    )
    assert (plan["consent"]["required"], why(plan)) == (1, "With no policy, every plan needs a person.")
    assert checks(plan) == {"state": True, "dependencies": True, "way_back": False, "policy": True}
    assert all(checks(daemon.propose(mark())).values())


def test_a_ban_beats_an_envelope_and_binds_an_undo(daemon, mailbox, mark, smtp):
    ended = daemon.run(mark())
    daemon.set_policy(TIDY, NO_OUTSIDERS, '[[forbid]]\nname = "Hands off"\nactions = "mail.label*"')
    blocked = daemon.propose(send([KIM, EVE]), expect="blocked")
    assert "“Inside only” forbids this" in blocked["problems"][0]["message"] and EVE in why(blocked)
    daemon.propose(mark(), expect="blocked")
    daemon.undo(ended, "blocked")
    assert (daemon.begin(blocked).status, smtp.deliveries) == (409, [])


def test_one_person_with_two_tokens_cannot_make_a_quorum(daemon, smtp):
    daemon.set_policy(TWO, '[[require]]\nname = "Lee too"\nno_way_back = true\napprovers = "Lee"')
    plan = daemon.propose(send())
    assert (plan["consent"]["required"], "2 different people" in why(plan)) == (2, True)
    for token in (daemon.approver, daemon.token(" ALEX ", "approver")):
        waiting = daemon.begin(plan, token).json
        assert (waiting["status"], waiting["consent"]["given"]) == ("awaiting_approval", ["alex"])
    assert [daemon.begin(plan, daemon.token(name, "approver")).status for name in ("outsider", "kim")] == [403, 200]
    assert (daemon.get(plan)["consent"]["needs"], smtp.deliveries) == (
        [{"people": 1, "among": ["lee"], "rule": "Lee too"}],
        [],
    )
    ended = daemon.approve(plan, token=daemon.token("Lee", "approver"))
    assert ([each["approver"] for each in ended["receipt"]["approvals"]], len(smtp.deliveries)) == (
        ["alex", "kim", "Lee"],
        1,
    )


def test_revoking_a_token_takes_back_its_part_of_a_quorum(daemon, smtp):
    daemon.set_policy(TWO)
    plan = daemon.propose(send())
    daemon.begin(plan, daemon.token("Kim", "approver"))
    daemon.inner.access.revoke("kim")
    assert (daemon.begin(plan).json["consent"]["given"], smtp.deliveries) == (["alex"], [])


def test_revoking_a_token_during_a_halt_takes_back_its_approval(daemon, smtp):
    plan = daemon.propose(send())
    daemon.halt()
    daemon.begin(plan, daemon.token("Kim", "approver"))
    daemon.becomes(plan, "held")
    daemon.inner.access.revoke("kim")
    daemon.call("POST", "/v1/resume", daemon.approver)
    assert (daemon.get(plan)["status"], daemon.get(plan)["consent"]["given"]) == ("awaiting_approval", [])
    assert [each["approver"] for each in daemon.approve(plan)["receipt"]["approvals"]] == ["alex"]
    assert len(smtp.deliveries) == 1


def test_a_guard_can_be_on_a_person_and_end_with_the_calendar(daemon):
    daemon.set_policy('[[guard]]\nname = "Legal"\nstate = "freeze"\ntargets = "else.example"\nuntil = 9999-12-31')
    assert "else.example is under the freeze" in why(daemon.propose(send(EVE), expect="blocked"))
    daemon.propose(send(KIM))
    assert "edit the policy" in daemon.cli("guard", "end", "legal").stderr


def test_a_cap_counts_only_the_actions_of_its_rule(daemon, mailbox):
    daemon.set_policy(
        '[[forbid]]\nname = "Few"\nagents = "assist*"\nactions = "mail.delete"',
        'unless = { kind = "max_deletions", count = 1 }',
    )
    for action in ("mail.trash", "mail.delete"):
        daemon.run(step(action, messages=mailbox.add(letter())))
    daemon.propose(step("mail.delete", messages=mailbox.add(letter())), expect="blocked")


def test_approvals_do_not_pass_to_a_corrected_plan(daemon):
    daemon.set_policy(TWO)
    plan = daemon.propose(send([KIM, EVE]))
    daemon.begin(plan)
    assert daemon.correct(plan, "not Eve")["consent"]["given"] == []


def test_a_plan_runs_alone_inside_its_envelope_and_the_receipt_names_the_policy(daemon, mailbox, mark):
    daemon.set_policy(TIDY)
    ended = daemon.alone(mark(2))
    receipt = verify(daemon.receipt_file(ended), daemon.ledger.key.public_key())
    logged = statements(daemon)[0]["predicate"]["details"]
    assert (receipt.approvals, receipt.policy.envelope, receipt.policy.digest) == ((), "Tidy", logged["digest"])
    assert (TIDY in logged["text"], [flags for _, flags in mailbox.held()]) == (True, [{"\\Seen"}] * 2)
    assert "blast radius is 3" in why(daemon.propose(mark(3)))
    assert "does not cover create mail.message, message" in why(daemon.propose(mark(), send()))
    assert "An undo always needs a person" in why(daemon.undo(ended))
    assert "no way back" in why(daemon.propose(step("mail.delete", messages=mailbox.add(letter()))))
    mixed = [mailbox.add(letter()), mailbox.add(newsletter(1))]
    assert "real people" in why(daemon.propose(step("mail.trash", messages=mixed)))
    narrowed = mark(2)
    assert "narrowed" in why(
        daemon.propose(narrowed, clauses=[{"kind": "drop_items", "ids": narrowed["params"]["messages"][:1]}])
    )


@pytest.mark.parametrize(
    "budget", ["plans_per_day = 3", 'within = [{ kind = "max_deletions", count = 3, per = "day" }]']
)
def test_racing_plans_cannot_together_exceed_a_budget(daemon, mailbox, budget):
    daemon.set_policy(TIDY + budget)
    agents = [daemon.token(f"agent {number % 2}", "agent") for number in range(8)]
    steps = [step("mail.trash", messages=mailbox.add(newsletter(number))) for number in range(9)]
    with ThreadPoolExecutor(8) as pool:
        plans = [*pool.map(lambda each, token: daemon.offer(each, token=token).json, steps, agents)]
    ran = [daemon.get(each, 60)["status"] for each in plans if each["status"] != "awaiting_approval"]
    assert (ran, len(mailbox.subjects("Trash"))) == (["completed"] * 3, 3)
    daemon.skew = timedelta(hours=25)
    daemon.alone(steps[-1])


def test_what_cannot_be_undone_runs_alone_only_under_an_exception(daemon, smtp):
    daemon.set_policy(MAY_SEND)
    assert daemon.alone(send(KIM))["receipt"]["policy"]["exceptions"] == ["Notes to colleagues"]
    assert "repeats" in why(daemon.propose(send(KIM)))
    assert "not among its targets" in why(daemon.propose(send(EVE, "A")))
    assert "that makes 3" in why(daemon.propose(send(["a@acme.example", "b@acme.example"], "B")))
    daemon.alone(send(KIM, "Other news", "Of another kind."))
    assert "has let 2 plans run" in why(daemon.propose(send(KIM, "D", "A third.")))
    daemon.skew = timedelta(days=4)
    assert ("has ended" in why(daemon.propose(send(KIM, "C"))), len(smtp.deliveries)) == (True, 2)


@pytest.mark.parametrize(("policy", "status"), [(NO_OUTSIDERS, "blocked"), (TWO, "awaiting_approval")])
def test_policy_is_judged_again_at_execution(daemon, smtp, policy, status):
    plan = daemon.propose(send(EVE))
    daemon.halt()
    daemon.begin(plan)
    daemon.becomes(plan, "held")
    daemon.set_policy(policy)
    daemon.resume()
    assert (daemon.becomes(plan, status)["consent"]["given"], smtp.deliveries) == (["alex"], [])


def test_a_freeze_that_begins_in_mid_plan_stops_it(daemon, smtp):
    plan = daemon.propose(send(subject="A"), send(subject="B"))
    smtp.on_data = lambda _: daemon.cli("guard", "start", "Quiet / night", "--account", "MAIL")
    assert "Quiet / night" in daemon.approve(plan, "stopped")["receipt"]["steps"][1]["detail"]
    assert (checks(daemon.propose(send(subject="C"), expect="blocked"))["policy"], len(smtp.deliveries)) == (False, 1)
    assert daemon.call("POST", "/v1/guards/x/end", daemon.agent).status == 403
    assert daemon.cli("guard", "end", "quiet / NIGHT").returncode == 0
    daemon.propose(send(subject="C"))
    assert notes(daemon) == [("guard", "started", "alex"), ("guard", "ended", "alex")]


@pytest.mark.parametrize(
    ("now", "frozen"),
    [("2031-03-28T14:59", False), ("2031-03-28T15:00", True), ("2031-03-31T05:59", True), ("2031-03-31T06:00", False)],
)
def test_a_weekly_freeze_keeps_to_its_zone_as_the_clocks_change(daemon, now, frozen):
    daemon.set_policy(
        '[[guard]]\nname = "Weekend"\nstate = "Freeze"\nduring = "Friday 16:00 to mon 8:00"\ntimezone = "Europe/Berlin"'
    )
    daemon.skew = datetime.fromisoformat(f"{now}:10Z") - datetime.now(UTC)
    daemon.propose(send(), expect="blocked" if frozen else "awaiting_approval")


@pytest.mark.parametrize("store", ["sqlite"])  # a replica may have no file
def test_a_broken_policy_names_its_line_and_leaves_the_last_good_one_in_force(daemon):
    daemon.set_policy(NO_OUTSIDERS)
    good = daemon.status()["policy"]
    for broken, said in (
        (TIDY.replace("= 2", "= two"), "line 6"),
        (TIDY + "clean_run = 3", "line 7: envelope.clean_run"),
        (None, "missing"),
    ):
        daemon.set_policy(broken) if broken else (daemon.home / "policy.toml").unlink()
        daemon.stop()
        assert (said in daemon.start().status()["policy_problem"], daemon.status()["policy"]) == (True, good)
        daemon.propose(send(EVE), expect="blocked")
    (daemon.home / "policy.toml").write_bytes(
        codecs.BOM_UTF8 + f"version = 1\n{NO_OUTSIDERS}".replace("\n", "\r\n").encode()
    )
    assert (daemon.status()["policy_problem"], notes(daemon)) == (None, [("policy", "loaded", None)])


def test_with_no_good_policy_to_fall_back_on_it_does_not_start(configure, account):
    configure.daemon.set_policy("[[forbid]]")
    with pytest.raises(Refusal, match=r"line 2: forbid\.name: is required"):
        configure(mail=account).start()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TIDY + TIDY, "line 9: envelope.name: is taken"),
        (
            TIDY + 'accounts = ["mial"]',
            "line 7: envelope.accounts: no account is named 'mial' in foreshow.toml. Did you mean 'mail'",
        ),
        (
            TIDY + 'within = [\n{ kind = "no_clashes" },\n# count = 1\n{ kind = "max_people",\tcount = -1 },\n]',
            "line 10: envelope.within",
        ),
        (TIDY.replace("update mail", "edit mail"), "line 5: envelope.effects: should be"),
        (TIDY.replace("[[envelope]]", "[envelope]"), "line 3: envelope: needs two brackets"),
        (TWO.replace("people = 2", "people = 4"), "line 8: require.people: is more than"),
        (
            MAY_SEND.replace('targets = ["acme.example"]', 'agents = "a"'),
            "line 7: exception: allows what cannot be undone",
        ),
        (MAY_SEND.replace('per = "day"', 'per = "plan"'), "only caps over a period"),
        ('[[guard]]\nname = "a"\nstate = "freeze"\nduring = "Fri to Mon"', "line 5: guard.during: should be like"),
        (MAY_SEND.replace("plans_per_day = 2", ""), 'allows "message" without end'),
        (MAY_SEND.replace('= ["message"]', '= ["delete"]'), "Give it a `budget` with `max_deletions`"),
        (NO_OUTSIDERS + 'actions = "mail.sent"', "line 6: forbid.actions: 'mail.sent' matches nothing. Did you mean"),
        (NO_OUTSIDERS + 'actions = "mial.send"', "Did you mean 'mail.send'"),
        (NO_OUTSIDERS + 'actions = "s3:DeleteBuckt"', "Did you mean 's3:DeleteBucket'"),
        (NO_OUTSIDERS + 'actions = "DeleteBucket"', "should be an action, an operation or a pattern"),
        (NO_OUTSIDERS + 'effects = "delete s3.buckets"', "Did you mean 's3.bucket'"),
        (NO_OUTSIDERS + 'effects = "delete bucket"', "needs a whole type"),
        (NO_OUTSIDERS + 'agents = "a, b"', "holds a comma"),
        ('[[guard]]\nname = "a"\nstate = "freeze"\nduring = "22:00 to 24:59"', "should be like"),
        (NO_OUTSIDERS + "accounts = []", "line 6: forbid.accounts: is empty"),
        (
            '[[forbid]]\nname = "a"\nunless = [{ kind = "max_spend", amount = 200 }]',
            "line 4: forbid.unless.max_spend.amount",
        ),
    ],
)
def test_each_fault_names_its_line(text, said):
    with pytest.raises(Refusal) as refusal:
        policy_file.parse(f"version = 1\n{text}", {"mail": Plugins().adapter("mail"), "prod": Plugins().adapter("aws")})
    assert said in str(refusal.value)


@pytest.mark.parametrize("name", ["personal", "ops"])
def test_the_examples_are_valid(name, tmp_path):
    assert "is valid" in cli("policy", "check", files("foreshow.demo.policies") / f"{name}.toml").stdout


def test_check_says_so_if_it_cannot_read_past_plans(tmp_path):
    (tmp_path / "foreshow.toml").write_text('database = { env = "NOT_SET" }')
    (tmp_path / "policy.toml").write_text("version = 1")
    done = cli("policy", "check", "--home", tmp_path)
    assert (done.returncode, "No past plan was replayed" in done.stdout, "NOT_SET" in done.stdout) == (0, True, True)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_check_replays_past_plans(daemon, mark, tmp_path):
    outside, _, first, second = daemon.run(send(EVE)), daemon.run(send(KIM)), daemon.run(mark()), daemon.run(mark())
    (new := tmp_path / "new.toml").write_text(
        f'version = 1\n{NO_OUTSIDERS}{TIDY}plans_per_day = 1\nagents = ["assistant", "asistant"]'
    )
    found = json.loads(cli("policy", "check", new, "--home", daemon.home, "--json").stdout)
    assert [(each["plan"], each["after"]) for each in found["changed"]] == [
        (outside["id"], "blocked"),
        (first["id"], "runs alone"),
    ]
    assert (found["replayed"], found["warnings"], daemon.status()["policy"]) == (
        4,
        ["No agent is named “asistant”."],
        None,
    )
    assert second["id"] not in cli("policy", "check", new, "--home", daemon.home).stdout
    new.write_text("version = 1\nhop = 3")
    refused = cli("policy", "check", new, "--home", daemon.home)
    assert (refused.returncode, "line 2: hop" in refused.stderr) == (1, True)


def test_what_the_agent_asserts_must_hold_now_and_at_execution(daemon, mailbox, smtp):
    no_answer_yet = {"account": "mail", "action": "mail.search", "params": {"from": KIM}, "count": 0}
    plan = daemon.propose(send(subject="Reminder"), assertions=[no_answer_yet])
    mailbox.add(letter(subject="Sorry"))
    stale = daemon.approve(plan, "stale")["problems"][0]
    assert (stale["code"], "gives 1 item" in stale["message"], smtp.deliveries) == ("assertion_failed", True, [])
    assert checks(daemon.propose(send(), assertions=[no_answer_yet], expect="blocked"))["state"] is False
    subject = no_answer_yet | {"count": None, "field": "subject", "equals": "Sorry"}
    daemon.propose(send(), assertions=[subject])
    for wrong in (
        {"equals": "sorry"},
        {"field": "subjcet"},
        {"params": {"folder": "Nowhere"}},
        {"params": {"from": EVE}},
    ):
        daemon.propose(send(), assertions=[subject | wrong], expect="blocked")
    assert [
        daemon.offer(send(), assertions=[subject | bad]).status for bad in ({"equals": None}, {"action": "mail.send"})
    ] == [422] * 2


class TestLearning:
    def record(self, daemon):
        return daemon.call("GET", "/v1/record", daemon.approver).json

    def test_a_record_is_earned_by_receipts_and_one_mismatch_takes_it_away(self, daemon, mailbox, relay):
        def trash():
            return step("mail.trash", messages=mailbox.add(newsletter(1)))

        daemon.set_policy(TIDY + "clean_runs = 2")
        for number in range(2):
            plan = daemon.propose(trash())
            assert f"has {number} clean run" in why(plan)
            daemon.approve(plan)
        daemon.alone(trash())
        relay.fault = ("UID MOVE", "OK done")  # and the server never hears of it
        diverged = daemon.alone(trash(), expect="diverged")
        daemon.cli("close", daemon.status()["open_incidents"][0])
        plan = daemon.propose(trash())
        assert ("has 0 clean runs" in why(plan), codes(plan)) == (True, ["missed_last_time"])
        (track,) = self.record(daemon)["items"]
        assert (track["runs"], track["mismatches"], track["last"]["receipt"]) == (4, 1, diverged["receipt"]["id"])

    def test_a_thousand_clean_rehearsals_leave_confidence_where_it_was(self, configure, account, mailbox, mark):
        daemon = configure(mail=account | {"imap": f"imap://127.0.0.1:{mailbox.port}"}).start()
        marking = mark()
        daemon.run(mark())
        before = self.record(daemon)
        for _ in range(1000):
            daemon.tell(daemon.propose(marking), "withdraw", daemon.agent)
        assert (self.record(daemon), before["items"][0]["clean"]) == (before, 1)

    def test_a_bare_acknowledgement_and_another_mode_count_for_nothing(self, daemon, mark, relay):
        daemon.run(send())
        assert self.record(daemon)["items"] == []
        daemon.set_policy(TIDY + "clean_runs = 1")
        daemon.stop()
        daemon.start(stand_ins={("127.0.0.1", relay.port)}).run(mark())
        daemon.alone(mark())
        daemon.stop()
        assert "(unverified) has 0 clean runs" in why(daemon.start().propose(mark()))

    def test_repeated_approvals_bring_an_offer_but_never_for_what_cannot_be_undone(self, daemon, mailbox, mark):
        for number in range(5):
            assert self.record(daemon)["offers"] == []
            daemon.run(mark(1 + number % 2))
            daemon.run(step("mail.delete", messages=mailbox.add(letter())))
        (offer,) = self.record(daemon)["offers"]
        accept = f"/v1/offers/{offer['id']}/accept"
        assert [daemon.call("POST", accept, token).status for token in (daemon.agent, daemon.approver)] == [403, 200]
        assert offer["toml"] in (daemon.home / "policy.toml").read_text()
        assert (self.record(daemon)["offers"], notes(daemon)) == ([], [("policy", "loaded", "alex")])
        daemon.alone(mark(2))
        daemon.propose(mark(3))
        daemon.propose(mark(), token=daemon.token("another", "agent"))


def test_an_offer_is_no_wider_than_what_was_approved(daemon, mailbox):
    def archive(raw, flags=("\\Seen",), folder="Archive"):
        return step("mail.move", messages=[mailbox.add(raw, flags=flags)], to_folder=folder)

    for number in range(5):
        daemon.run(archive(newsletter(number)))
    (offer,) = daemon.call("GET", "/v1/record", daemon.approver).json["offers"]
    assert daemon.call("POST", f"/v1/offers/{offer['id']}/accept", daemon.approver).status == 200
    mailbox.create_folder("Elsewhere")
    wider = {
        "mail from alerts@bank.example": archive(newsletter(6, "alerts@bank.example")),
        "unread": archive(newsletter(7), flags=()),
        "to Elsewhere": archive(newsletter(8), folder="Elsewhere"),
    }
    assert [words for words, each in wider.items() if words not in why(daemon.propose(each))] == []
    daemon.alone(archive(newsletter(9)))


def test_the_example_policy_lets_no_unread_or_recent_mail_go_alone(daemon, mailbox):
    (daemon.home / "policy.toml").write_text(files("foreshow.demo.policies").joinpath("personal.toml").read_text())

    def trash(number, flags=("\\Seen",), age=30):
        when = datetime.now(UTC) - timedelta(days=age)
        return step("mail.trash", messages=[mailbox.add(newsletter(number), flags=flags, when=when)])

    for number in range(3):
        daemon.run(trash(number))
    for each in (trash(4, flags=()), trash(5, age=1)):
        assert "outside the envelope" in why(daemon.propose(each))
    daemon.alone(trash(6))


def test_check_knows_a_ci_jobs_agent_and_an_approver_with_only_a_passkey(tmp_path):
    home = Home(tmp_path)
    (tmp_path / "policy.toml").write_text(
        'version = 1\n[[require]]\nname = "Leads"\nagents = ["deploy", "typo"]\napprovers = ["Kim", "Pat"]'
    )
    key = Passkey(id="k", approver="Kim", label="", origin="", public_key="", enrolled_at=datetime.now(UTC))
    with Database(home.database) as database:
        for name, role in (("deploy", "agent"), ("Kim", "approver"), ("Pat", "approver")):  # none has a token
            database.write(principal, name, role)
        database.write(lambda connection: connection.insert("passkeys", {"id": "k", "document": key.model_dump_json()}))
    found = policy_check.checked(home, None, 0, Plugins().adapter)
    assert found.warnings == ["No approver or group is named “pat”.", "No agent is named “typo”."]
