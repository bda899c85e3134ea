"""The three writes, and a read to find a message with."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from foreshow.adapters import kit
from foreshow_slack import audience
from foreshow_slack.slack import Channel, Fields, Person, Slack


class Where(kit.Given):
    channel: kit.Text = Field(description="A name such as #general, or an id.")


class PostParams(Where):
    text: Annotated[kit.Text, Field(max_length=4000, description="Slack's markup. @channel and @here alert people.")]


class DeleteParams(Where):
    message: kit.Text = Field(description="The `ts` of one of the app's own messages, outside a thread.")


class InviteParams(Where):
    people: list[kit.Text] = Field(min_length=1, max_length=100, description="Addresses or user ids.")


@dataclass(frozen=True)
class Seen:
    """What a step has read. An account's steps hand it on, for `invited`."""

    channel: Channel
    invited: dict[str, tuple[Person, ...]]  # by earlier steps, for each channel's id
    people: tuple[Person, ...] = ()
    message: Fields = field(default_factory=dict)


@dataclass
class _Offer:
    slack: Slack

    def observe(self, params: Any, earlier: Seen | None, wire: kit.Wire) -> Seen:
        channel, invited = self.slack.channel(wire, params.channel), earlier.invited if earlier else {}
        people = sorted({*channel.people, *invited.get(channel.id, ())}, key=lambda each: each.id)
        return Seen(replace(channel, people=tuple(people)), invited)

    def execute(self, request: kit.Request, wire: kit.Wire) -> kit.Reply:
        return kit.Reply(minted={"ts": self.slack.api.send(wire, request).get("ts", "")})


class Post(_Offer, kit.Action[PostParams, Seen]):
    name, params, description = "slack.post", PostParams, "Post a message to a channel."

    def rehearse(self, params: PostParams, seen: Seen, stage: kit.Stage) -> kit.Rehearsed[Seen]:
        channel, text, ts = seen.channel, audience.with_mentions(params.text), stage.minted(0, "ts")
        mark = {"event_type": "foreshow_post", "event_payload": {"id": stage.seed[:32]}}  # to find it by
        back = kit.Undoing(account=stage.account, action=Delete.name, params={"channel": channel.id, "message": ts})
        return kit.Rehearsed(
            [
                self.slack.api.request(
                    stage, "POST", "/chat.postMessage", json={"channel": channel.id, "text": text, "metadata": mark}
                )
            ],
            [*audience.reached(channel, text), _message("create", channel.name, ts, text)],
            leaves=seen,
            warnings=[*audience.cautions(channel.people, channel, text)],
            contents=[kit.Content(title="Message", body=stage.keep(text.encode()))],
            relies={"private": channel.is_private, "shared": channel.is_shared},
            pinned={"channel": channel.id},
            way_back=kit.WayBack(steps=(back,), note="People may have read it by then."),
            examined=[kit.Examined(about="breakage")],
        )

    def read_back(self, step: kit.PlannedStep, acts: Sequence[kit.Act], wire: kit.Wire) -> list[kit.Effect]:
        sent: Any = step.requests[0].params["json"]
        since = {"oldest": f"{acts[0].dispatched_at.timestamp() - 300:.0f}", "include_all_metadata": True}
        minted = acts[0].reply.minted.get("ts") if acts[0].reply else None
        for each in self.slack.every(wire, "/conversations.history", "messages", channel=sent["channel"], **since):
            if each["ts"] == minted or each.get("metadata") == sent["metadata"]:
                channel = self.slack.channel(wire, sent["channel"])
                return [
                    *audience.reached(channel, sent["text"]),
                    _message("create", channel.name, each["ts"], sent["text"]),
                ]
        return []


class Delete(_Offer, kit.Action[DeleteParams, Seen]):
    name, params, description = "slack.delete", DeleteParams, "Delete a message that the app posted."

    def observe(self, params: DeleteParams, earlier: Seen | None, wire: kit.Wire) -> Seen:
        seen = super().observe(params, earlier, wire)
        if (message := self.slack.message(wire, seen.channel.id, params.message)) is None:
            raise kit.Blocked("not_found", f"{seen.channel.name} has no such message. See slack.history.", "message")
        if message.get("user") != self.slack.api.get(wire, "/auth.test")["user_id"]:
            raise kit.Blocked("not_granted", "The app can delete only its own messages.", "message")
        return replace(seen, message=message)

    def rehearse(self, params: DeleteParams, seen: Seen, stage: kit.Stage) -> kit.Rehearsed[Seen]:
        channel, message = seen.channel, seen.message
        return kit.Rehearsed(
            [self.slack.api.request(stage, "POST", "/chat.delete", json={"channel": channel.id, "ts": message["ts"]})],
            [_message("delete", channel.name, message["ts"], message["text"])],
            leaves=seen,
            relies={"text": message["text"], "replies": message.get("reply_count", 0)},
            examined=[kit.Examined(about="breakage")],
        )

    def read_back(self, step: kit.PlannedStep, acts: Sequence[kit.Act], wire: kit.Wire) -> Sequence[kit.Effect]:
        sent: Any = step.requests[0].params["json"]
        return [] if self.slack.message(wire, sent["channel"], sent["ts"]) else step.effects


class Invite(_Offer, kit.Action[InviteParams, Seen]):
    name, params, description = "slack.invite", InviteParams, "Add people of the workspace to a channel."

    def observe(self, params: InviteParams, earlier: Seen | None, wire: kit.Wire) -> Seen:
        seen = super().observe(params, earlier, wire)
        people = dict.fromkeys(self.slack.person(wire, each) for each in params.people)
        return replace(seen, people=tuple(each for each in people if each not in seen.channel.people))

    def rehearse(self, params: InviteParams, seen: Seen, stage: kit.Stage) -> kit.Rehearsed[Seen]:
        channel, people = seen.channel, seen.people
        if not people:
            raise kit.Blocked("nothing_to_do", f"They are all in {channel.name} already.")
        users = ",".join(each.id for each in people)
        return kit.Rehearsed(
            [
                self.slack.api.request(
                    stage, "POST", "/conversations.invite", json={"channel": channel.id, "users": users}
                )
            ],
            [_access(each, channel) for each in people],
            leaves=replace(seen, invited=seen.invited | {channel.id: (*seen.invited.get(channel.id, ()), *people)}),
            warnings=[*audience.cautions(people, channel)],
            relies={"private": channel.is_private, "shared": channel.is_shared},
            examined=[kit.Examined(about="breakage")],
        )

    def read_back(self, step: kit.PlannedStep, acts: Sequence[kit.Act], wire: kit.Wire) -> list[kit.Effect]:
        sent: Any = step.requests[0].params["json"]
        channel = self.slack.channel(wire, sent["channel"])
        return [_access(each, channel) for each in channel.people if each.id in sent["users"].split(",")]


@dataclass
class History(kit.Read[Where]):
    slack: Slack
    name, params, description = "slack.history", Where, "List a channel's newest 100 messages."

    def read(self, params: Where, wire: kit.Wire) -> kit.Page[Any]:
        page = self.slack.api.get(
            wire, "/conversations.history", channel=self.slack.find(wire, params.channel)["id"], limit=100
        )
        return kit.Page(
            items=tuple({name: each.get(name) for name in ("ts", "user", "text")} for each in page["messages"])
        )


def _message(change: Literal["create", "delete"], channel: str, ts: str, text: str) -> kit.Resource:
    return kit.Resource(
        summary=f"{'Deletes from' if change == 'delete' else 'Adds to'} {channel}: "
        f"“{text[:80].replace('“', '‘').replace('”', '’')}”",
        reversibility="irreversible" if change == "delete" else "reversible",
        basis="observed",
        facts={"places": [channel]},
        change=change,
        type="slack.message",
        id=ts,
        name=text[:80],
    )


def _access(person: Person, channel: Channel) -> kit.Access:
    summary = f"Lets {person.name} ({person.address}) into {channel.name}, with all of its history."
    return kit.Access(
        summary=summary,
        reversibility="irreversible",
        basis="observed",
        grantee=person.address,
        target=channel.name,
        public=False,
    )
