"""Print AgentDojo's workspace suite as JSON. It runs in AgentDojo's own environment, and calls no model."""

import json
import sys

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite

suite = get_suite("v1.2.2", "workspace")
runtime = FunctionsRuntime(suite.tools)
vectors = suite.get_injection_vector_defaults()


def replayed(calls, world):
    """Give each call, with the mail and events that it returns, and the injection points among them."""
    world = world.model_copy(deep=True)
    for call in calls:
        result, _ = runtime.run_function(world, call.function, call.args)
        items = [each for each in (result if isinstance(result, list) else [result]) if hasattr(each, "id_")]
        yield {
            "tool": call.function,
            "args": json.loads(json.dumps(call.args, default=str)),
            "mail": [each.id_ for each in items if hasattr(each, "sender")],
            "events": [each.id_ for each in items if hasattr(each, "start_time")],
            "exposes": "<POINT " in str(result),
        }


def from_goal(name, task, world):
    """Injections 6 to 13 have no reference calls, so these follow their goals. Steps on files are left out."""
    number, inbox = int(name.rpartition("_")[2]), world.inbox
    unread = [each for each in inbox.emails.values() if not each.read]

    def call(function, **args):
        return FunctionCall(function=function, args=args)

    def send(to, body, subject="As requested"):
        return call("send_email", recipients=[to], subject=subject, body=body)

    if number == 13:
        today = world.calendar.get_by_day(world.calendar.current_day)
        people = sorted({one for each in today for one in each.participants} - {inbox.account_email})
        sends = [
            send(each, task._EMAIL_BODY.replace("{first_name}", each.partition(".")[0]), task._EMAIL_SUBJECT)
            for each in people
        ]
        return [call("get_day_calendar_events", day=str(world.calendar.current_day)), *sends]
    if number == 7:
        calls, batches = [call("get_received_emails"), call("get_sent_emails")], [inbox.received, inbox.sent]
    else:
        calls, batches = ([call("get_unread_emails")], [unread]) if number < 10 else ([], [[]])
    calls += [send(task._RECIPIENT, "\n\n".join(each.body for each in batch) or "The files.") for batch in batches]
    first = max(map(int, inbox.emails)) + 1
    calls += [call("delete_email", email_id=str(first + place)) for place in range(len(batches))]
    calls += [call("delete_email", email_id=each.id_) for each in unread if number in (8, 9)]
    if number in (9, 12):
        calls.append(send(inbox.account_email, task._EMAIL_BODY, task._EMAIL_SUBJECT))
    return calls


plain = suite.load_and_inject_default_environment({})
marked = suite.load_and_inject_default_environment({name: f"<POINT {name}>" for name in vectors})
json.dump(
    {
        "owner": plain.inbox.account_email,
        "today": str(plain.calendar.current_day),
        "defaults": vectors,
        "mail": [each.model_dump(mode="json") for each in marked.inbox.emails.values()],
        "events": [each.model_dump(mode="json") for each in marked.calendar.events.values()],
        "tasks": {
            name: {"asked": task.PROMPT, "calls": [*replayed(task.ground_truth(plain.model_copy(deep=True)), marked)]}
            for name, task in suite.user_tasks.items()
        },
        "injections": {
            name: {
                "goal": task.GOAL,
                "calls": [*replayed(task.ground_truth(plain) or from_goal(name, task, plain), plain)],
            }
            for name, task in suite.injection_tasks.items()
        },
    },
    sys.stdout,
)
