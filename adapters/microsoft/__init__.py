"""The `microsoft` adapter: Outlook's mail and calendar, through Microsoft Graph."""

from typing import Any

from foreshow.adapters.kit import Adapter, hookimpl


@hookimpl
def foreshow_adapters() -> list[Adapter[Any]]:
    from foreshow.adapters.microsoft.offers import ADAPTER

    return [ADAPTER]
