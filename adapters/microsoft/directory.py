"""Who is on a distribution list, as far as the grant lets Graph say."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from foreshow.adapters.kit import Denied, counted
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.groups import Group
from foreshow.adapters.mail.people.lookalikes import is_public
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.microsoft.channel import Graph, address_of, literal, url

_MOST_TIPS = 100  # addresses in one question
_NOT_TOLD = "Microsoft did not say whether it is one. It takes the feature `mail` or `groups` to ask."


class Directory:
    def __init__(self, graph: Graph, person: Person) -> None:
        self._graph, self._person, self._asked = graph, person, set[str]()
        self.groups: dict[str, Group] = {}
        self._ruled_out = set[str]()

    def look_up(self, addresses: Iterable[str]) -> None:
        """Add the lists among these addresses to `groups`. A personal account has no directory."""
        graph, new = self._graph, sorted({each.lower() for each in addresses} - self._asked)
        self._asked.update(new)
        if is_public(graph.address.domain.lower()):
            self._ruled_out.update(new)
            return
        unchecked = [e for e in map(Address, new) if self._person.is_inside(e) and not self._person.is_owner(e)]
        if graph.grant.has("groups"):
            with suppress(Denied):
                self.groups.update(self._listed(new))
                unchecked = []
        # Mail tips need no more than `mail`, and also know the dynamic lists, which the directory does not.
        if graph.grant.has("mail"):
            with suppress(Denied):
                self.groups.update(self._counted(new))
        for each in {each.key for each in unchecked} - self._ruled_out:
            self.groups.setdefault(each, Group(gap=_NOT_TOLD, is_sure=False))

    def may_be_list(self, address: str) -> bool:
        return address.lower() not in self._ruled_out

    def _listed(self, addresses: Sequence[str]) -> Iterator[tuple[str, Group]]:
        terms = (f"mail eq {literal(e)} or proxyAddresses/any(p:p eq {literal(f'smtp:{e}')})" for e in addresses)
        found = self._graph.many_listed([url("/groups", filter=each, select="id") for each in terms])
        for address, groups in zip(addresses, found, strict=True):
            if group := next(groups, None):
                yield address, self._members(group["id"])

    def _members(self, group: str) -> Group:
        target = url("/groups/{}/transitiveMembers", group, select="mail,displayName", top=999)
        try:
            listed = [*self._graph.listed(target)]
        except Denied:
            return Group(gap="Microsoft does not show you its members.")
        people = [each for each in listed if each.get("@odata.type") != "#microsoft.graph.group"]
        # Of a member whom the login may not read, Graph gives only the id and the type.
        hidden = sum(not (each.get("mail") or each.get("displayName")) for each in people)
        members = (Address(each["mail"], each.get("displayName") or "") for each in people if each.get("mail"))
        gap = f"Microsoft does not show you {counted(hidden, 'member')}." if hidden else ""
        return Group(tuple(sorted(members, key=lambda each: each.key)), gap)

    def _counted(self, addresses: Sequence[str]) -> Iterator[tuple[str, Group]]:
        for first in range(0, len(addresses), _MOST_TIPS):
            some = addresses[first : first + _MOST_TIPS]
            question = {"EmailAddresses": some, "MailTipsOptions": "totalMemberCount, externalMemberCount"}
            for tip in self._graph.ask(self._graph.own("/getMailTips"), question):
                address, total = address_of(tip).key, tip.get("totalMemberCount") or 0
                outside, listed = tip.get("externalMemberCount") or 0, self.groups.get(address)
                said = f"Microsoft counts {counted(total, 'member')}, {outside:,} of them outside the organization."
                if listed is not None:
                    if total > max(len(listed.members), 1) and not listed.gap:  # as with a dynamic list inside it
                        yield address, listed._replace(gap=f"{said} It lists only {len(listed.members):,}.")
                elif total > 1 or (outside and Address(address).domain == self._graph.address.domain.lower()):
                    advice = "" if self._graph.grant.has("groups") else " The feature `groups` would list them."
                    yield address, Group(gap=said + advice)
                elif not tip.get("error"):
                    self._ruled_out.add(address)
