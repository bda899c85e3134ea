"""Lee, an approver who is limited to one account, and all that Lee can read."""

from tests.support.daemon import cookie_of


def staffed(daemon):
    """Lee has only the account `work`, as has the agent."""
    make = daemon.start().inner.access.create_token
    daemon.lee, daemon.wide, daemon.agent = (
        make("Lee", "approver", ["work"]),
        daemon.agent,
        make("bot", "agent", ["work"]),
    )
    return daemon


def status_for_lee(daemon, plan):
    return daemon.call("GET", f"/v1/plans/{plan['id']}", daemon.lee).status


def all_that_lee_reads(daemon):
    paths, pages, cookie = ["plans", "receipts", "activity", "status"], ["", "history"], cookie_of(daemon, daemon.lee)
    for plan in daemon.plans():
        paths += [f"plans/{plan['id']}{each}" for each in ("", "/document", "/edit")]
        paths += [f"receipts/{plan['receipt']['id']}"] if plan["receipt"] else []
        pages += [f"plans/{plan['id']}{each}" for each in ("", "/effects", "/effects?of=did", "/requests")]
    answers = [daemon.call("GET", f"/v1/{each}", daemon.lee) for each in paths]
    answers += [daemon.call("GET", f"/{each}", Cookie=cookie) for each in pages]
    return "\n".join(each.body.decode() for each in answers)
