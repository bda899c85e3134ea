"""The queues and streams that trigger a Lambda function."""

from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.resource import KINDS, Thing, present
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.lambda_.kinds import (
    TRIGGER_SETTINGS,
    Function,
    Trigger,
    consumers,
    lambda_,
    need_function,
)


@lambda_.previews(
    "CreateEventSourceMapping",
    plain=TRIGGER_SETTINGS,
    mints="UUID",
    also="lambda:TagResource",
)
def create_trigger(step: Step) -> None:
    """The function starts to consume the source. Refused for a queue that is missing, or is mapped to it already."""
    function, source = need_function(step), step["EventSourceArn"] or ""
    if ":sqs:" in source:
        queue = step.need(KINDS["sqs.queue"], source)
        if (step["BatchSize"] or 0) > 10 and not step["MaximumBatchingWindowInSeconds"]:
            step.refuse("a BatchSize above 10 needs a MaximumBatchingWindowInSeconds of at least 1.")
        if int(queue["VisibilityTimeout"] or 30) < (function["Timeout"] or 3):
            step.refuse(
                f"{queue} hides a message for less than the timeout of {function}. Raise its VisibilityTimeout.", queue
            )
        twins = step.world.find(
            Trigger,
            lambda each: (each["EventSourceArn"], each["Function"]) == (source, function.id),
            EventSourceArn=source,
        )
        step.refuse_while(function, "has that source already, through", twins, "Update that.")
    step.twin_errs = ":sqs:" not in source
    state = {"Function": function.id, "Enabled": step["Enabled"] is not False} | step.given("EventSourceArn BatchSize")
    made = step.create(Trigger, step.minted("UUID"), state, f" from {source} to {function}")
    step.undo("DeleteEventSourceMapping", UUID=made.thing.id)
    if ":sqs:" in source and state["Enabled"]:
        _drain(step, made, queue)


def _drain(step: Step, made: Change, queue: Thing) -> None:
    """Show that a new trigger takes messages from its queue.

    Lambda deletes each message that it handles, and each that the filter rejects.
    """
    if step.made_by_the_plan(queue):
        return
    others = (each for each in consumers(step.world, queue) if each.id != made.thing["Function"])
    made.hits += [(each, "loses messages to", "maybe") for each in others]
    step.unsearched.append(f"other readers of {queue}")
    step.way_back_note = "The messages that it has taken do not return."
    if (step["FilterCriteria"] or {}).get("Filters"):
        step.warn("data_loss", f"Lambda deletes, unread, each message in {queue} that the filter rejects.", queue)
        made.make_irreversible()


@lambda_.previews("DeleteEventSourceMapping UpdateEventSourceMapping")
def change_trigger(step: Step) -> None:
    """Shows the function that stops being triggered. Deleting a stream's mapping loses its place in the stream."""
    thing, step.twin_errs = step.need(Trigger, step["UUID"]), True  # the copy has none
    if step.operation.startswith("Delete"):
        change: Change | None = step.delete(thing, f" from {thing['EventSourceArn']}", "compensable")
        lost = "It loses its place in the stream, and so skips or repeats records. Disabling it keeps the place."
        step.undo_by_recreating(thing, lost if thing["StartingPosition"] else "")
    else:
        if step["Enabled"] is None and not thing["Enabled"]:
            step.resolved["Enabled"] = False  # its documented default is true
        change = step.adjust(thing, "Enabled BatchSize", UUID=thing.id)
    if change and thing["Enabled"] and not (change.after and change.after["Enabled"]):
        change.hits += [
            (each, "is triggered through", "starved")
            for each in present([step.world.look(Function, thing["Function"])])
        ]
