"""What an AWS account offers to a Terraform account, and to `foreshow explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foreshow.adapters.aws.account import Account
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.managed.advice import Advising
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.kit import Explainer, Shared, Wire
from foreshow.adapters.terraform.cloud import CLOUD, Advice, Cloud
from foreshow.adapters.terraform.explain import explainer
from foreshow.adapters.terraform.plan import Change


def lent(account: Account) -> tuple[Shared[Cloud], Explainer]:
    shared = Shared[Cloud](CLOUD, lambda wire: _Lender(account, wire))
    return shared, explainer(lambda wire: lambda changes: _Lender(account, wire).advise(changes, wire))


@dataclass(frozen=True)
class _Lender:
    account: Account
    wire: Wire

    def environment(self, is_writing: bool) -> Mapping[str, str]:
        cloud = self.account.cloud
        return self.account.open(self.wire).environment(cloud.writer if is_writing else cloud.reader)

    def advise(self, changes: Sequence[Change], asking: Wire) -> Advice:
        advising = self._advising(asking)
        advising.advice.where = {"AWS account": advising.world.source.account, "Acting as": advising.caller}
        return advising.advise(changes)

    def still_there(self, deleted: Sequence[Change]) -> dict[str, bool]:
        advising = self._advising(self.wire)
        found = zip(deleted, self.wire.each(advising.find, deleted), strict=True)
        there = {each.key: thing for each, thing in found if not isinstance(thing, AwsError)}
        # AWS goes on showing some resources while it deletes them, which is no evidence either way.
        return {key: bool(thing) for key, thing in there.items() if not (thing and _is_going(thing))}

    def _advising(self, asking: Wire) -> Advising:
        (source, identity), settings = self.account.source(self.wire, asking), self.account.settings
        return Advising(World(source, settings.region), identity.principal, settings.hops, asking.hops)


def _is_going(thing: Thing) -> bool:
    status = " ".join(str(thing[name]) for name in (thing.kind.status, "KeyState", "status")).lower()
    return bool(thing["PendingDeletion"]) or any(
        each in status for each in ("delet", "shutting", "terminated", "inactive", "draining")
    )
