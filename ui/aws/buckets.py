"""Sending a write to its bucket's own region. S3 would redirect a tool there, but an approved request goes out once."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from foreshow.contracts.base.errors import Refusal
from foreshow.ui.aws.calls import Call, Fault, Fields

Read = Callable[[Call], Awaitable[Fields]]

_OLD_NAMES = {"": "us-east-1", "EU": "eu-west-1"}


class Buckets:
    def __init__(self, read: Read, default_region: str | None) -> None:
        self._read, self._default_region = read, default_region
        self._regions: dict[str, asyncio.Future[str | None]] = {}

    async def placed(self, call: Call) -> Call:
        """Return the call with its bucket's region. If that cannot be read, the preview will say what is wrong."""
        if call.service != "s3" or not isinstance(bucket := call.params.get("Bucket"), str):
            return call
        if call.operation == "CreateBucket":
            self._regions.pop(bucket, None)
            return call
        if bucket not in self._regions:
            self._regions[bucket] = asyncio.ensure_future(self._region_of(bucket))
        region = await asyncio.shield(self._regions[bucket]) or call.region
        return replace(call, region=None if region == self._default_region else region)

    async def _region_of(self, bucket: str) -> str | None:
        try:
            place = (await self._read(Call("s3", "GetBucketLocation", {"Bucket": bucket}))).get("LocationConstraint")
        except (Fault, Refusal):
            return None
        return _OLD_NAMES.get(place or "", place)
