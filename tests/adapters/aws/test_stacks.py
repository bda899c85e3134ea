"""Stacks are created and updated through a change set, which the preview makes and an approval runs."""

import json
import re

import pytest

from tests.support import eventually
from tests.support.aws import call, effects, names

QUEUE = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs"}}
TOPIC = {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": "news"}}


def deploy(operation, more=None, **resources):
    template = json.dumps({"Resources": resources})
    return call(operation, StackName="app", TemplateBody=template, **more or {})


def status(live):
    return [each["StackStatus"] for each in live.cloudformation.describe_stacks()["Stacks"]]


def test_a_stack_is_created_updated_and_put_back(daemon, live, relay):
    plan = daemon.propose(deploy("cloudformation:CreateStack", Jobs=QUEUE))
    assert [each["operation"] for each in plan["rehearsal"]["planned"][0]["calls"]] == [
        "cloudformation:CreateChangeSet"
    ]
    assert names(plan, change="create") == ["Jobs", "app"] and "QueueUrls" not in live.sqs.list_queues()
    daemon.approve(plan)
    assert relay.writes == ["CreateChangeSet", "ExecuteChangeSet"] and status(live) == ["CREATE_COMPLETE"]
    live.function(source=live.queue("jobs")[1])
    plan = daemon.propose(deploy("cloudformation:UpdateStack", News=TOPIC))
    assert "jobs" in names(plan, change="delete") and "mailer" in names(plan, "breakage")
    done = daemon.approve(plan)
    assert "QueueUrls" not in live.sqs.list_queues() and live.sns.list_topics()["Topics"]
    daemon.approve(daemon.undo(done))
    assert "Jobs" in str(live.cloudformation.get_template(StackName="app")) and not live.sns.list_topics()["Topics"]


def test_a_plan_that_is_rejected_leaves_nothing_behind(daemon, live, relay):
    daemon.tell(daemon.propose(deploy("cloudformation:CreateStack", Jobs=QUEUE)), "reject")
    eventually(lambda: not status(live))
    assert relay.writes == ["CreateChangeSet", "DeleteChangeSet", "DeleteStack"]
    live.stack()
    daemon.tell(daemon.propose(deploy("cloudformation:UpdateStack", Jobs=QUEUE)), "reject")
    eventually(lambda: len(relay.writes) == 5)
    assert relay.writes[3:] == ["CreateChangeSet", "DeleteChangeSet"] and status(live) == ["CREATE_COMPLETE"]


@pytest.mark.parametrize(
    ("replacement", "more", "deleted", "words"),
    [
        ("True", "<PolicyAction>ReplaceAndDelete</PolicyAction>", True, "It is replaced, for the change to QueueName."),
        ("Conditional", "", True, "This happens if it has to be replaced"),
        ("True", "<PolicyAction>ReplaceAndRetain</PolicyAction>", False, "with none of its data"),
        ("False", "", False, "Changes QueueName of Jobs"),
    ],
)
def test_a_replacement_is_shown_as_a_deletion(daemon, live, relay, replacement, more, deleted, words):
    """moto leaves these fields out of a change set, so they are added to its reply."""
    live.cloudformation.create_stack(StackName="app", TemplateBody=json.dumps({"Resources": {"Jobs": QUEUE}}))
    target = "<Target><Name>QueueName</Name><RequiresRecreation>Always</RequiresRecreation></Target>"
    added = f"<Replacement>{replacement}</Replacement>{more}<Details><member>{target}</member></Details>"

    def with_details(seen):
        _, _, body = relay.forward(seen)
        return 200, {}, body.replace(b"</ResourceChange>", f"{added}</ResourceChange>".encode())

    relay.faults["DescribeChangeSet"] = with_details
    plan = daemon.propose(deploy("cloudformation:UpdateStack", Jobs=QUEUE | {"Properties": {"QueueName": "tasks"}}))
    assert bool(effects(plan, change="delete", type="sqs.queue")) == deleted
    assert words in " ".join(each["summary"] for each in plan["rehearsal"]["would"])


def test_an_existing_change_set_is_previewed_and_goes_stale(daemon, live):
    live.stack()
    template = json.dumps({"Resources": {"Jobs": QUEUE}})
    live.cloudformation.create_change_set(
        StackName="app", ChangeSetName="c", TemplateBody=template, ChangeSetType="UPDATE"
    )
    plan = daemon.propose(call("cloudformation:ExecuteChangeSet", StackName="app", ChangeSetName="c"))
    assert names(plan, change="delete") == ["data"]
    live.cloudformation.delete_change_set(StackName="app", ChangeSetName="c")
    daemon.approve(plan, "stale")


def test_what_a_change_set_cannot_preview_is_blocked_before_any_call(daemon, live, relay):
    assert (
        "TimeoutInMinutes"
        in daemon.problem(deploy("cloudformation:CreateStack", {"TimeoutInMinutes": 5}, Jobs=QUEUE))["message"]
    )
    macros = "<DeclaredTransforms><member>Mine</member></DeclaredTransforms>"
    summary = f"<GetTemplateSummaryResult>{macros}</GetTemplateSummaryResult>"
    relay.faults["GetTemplateSummary"] = 200, {}, f"<R>{summary}</R>".encode()
    assert (
        "macro Mine"
        in daemon.problem(deploy("cloudformation:CreateStack", Jobs={"Fn::Transform": {"Name": "Mine"}}))["message"]
    )
    assert not relay.writes


def private(daemon, plan):
    path = f"/v1/plans/{plan['id']}/bodies/{plan['rehearsal']['planned'][0]['private']}"
    return daemon.call("GET", path, daemon.approver).json["facts"]


def test_the_approver_sees_all_that_a_change_set_holds(daemon, live, relay):
    declared = {"TemplateBody": {"Type": "String"}, "Word": {"Type": "String", "NoEcho": True, "Default": "hunter2"}}
    made = {
        "StackName": "app",
        "TemplateBody": json.dumps({"Parameters": declared, "Resources": {"Jobs": QUEUE}}),
        "Parameters": [{"ParameterKey": "TemplateBody", "ParameterValue": "harmless"}],
    }
    plan = daemon.propose(call("cloudformation:CreateStack", **made, RoleARN=(role := live.role())))
    shown = private(daemon, plan)
    assert "AWS::SQS::Queue" in shown["TemplateBody"] and "hunter2" not in str(shown)
    assert (shown["Parameters.TemplateBody"], shown["RoleARN"]) == ("harmless", role)
    daemon.approve(plan)
    made["TemplateBody"] = json.dumps({"Parameters": declared, "Resources": {"News": TOPIC}})
    arn = live.cloudformation.create_change_set(**made, ChangeSetName="c", ChangeSetType="UPDATE")["Id"]

    def of_the_change_set(seen):  # moto gives the stack's template instead
        body = f"<R><GetTemplateResult><TemplateBody>{made['TemplateBody']}</TemplateBody></GetTemplateResult></R>"
        return (200, {}, body.encode()) if b"ChangeSetName" in seen.body else None

    def with_tags(seen):
        tags = b"<Tags><member><Key>tier</Key><Value>low</Value></member></Tags><Changes>"
        return 200, {}, re.sub(rb"<Tags ?/>|<Tags>.*?</Tags>", b"", relay.forward(seen)[2]).replace(b"<Changes>", tags)

    relay.faults |= {"GetTemplate$": of_the_change_set, "DescribeChangeSet": with_tags}
    plan = daemon.propose(call("cloudformation:ExecuteChangeSet", StackName="app", ChangeSetName=arn))
    assert "AWS::SNS::Topic" in private(daemon, plan)["TemplateBody"] and "TopicName" not in json.dumps(plan)
    assert "It changes the tags tier" in effects(plan, type="cloudformation.stack")[0]["summary"]
    assert not effects(plan, "breakage") and len(effects(plan, "unknown")) == 1
