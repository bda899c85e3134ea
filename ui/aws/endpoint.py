"""The loopback server that a tool takes for AWS."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from aiohttp import web

from foreshow.ui.aws.batch import BYTES
from foreshow.ui.aws.buckets import Buckets
from foreshow.ui.aws.calls import Call, Fault, Success, invalid
from foreshow.ui.aws.protocol import customisations, decoding, encoding, routing, services
from foreshow.ui.aws.protocol.messages import Request, Response
from foreshow.ui.aws.protocol.signature import Credentials
from foreshow.ui.aws.reads import Reads, sealed_in
from foreshow.ui.aws.retries import Retries
from foreshow.ui.aws.writes import Writes

_LARGEST = BYTES * 3 // 4 - 64 * 1024  # a body goes to the daemon in base64
_TOO_LARGE = "Foreshow takes requests of up to 35 MB, since a plan holds all that it sends. Upload this by other means."
_CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
_OF_THE_CALL = (
    "ForeshowInvalid",
    "ForeshowRefused",
    "ForeshowHalted",
    "ForeshowUnavailable",
    "ForeshowWrongCredentials",
)


class Endpoint:
    def __init__(self, reads: Reads, writes: Writes, region: str) -> None:
        self.credentials = Credentials()
        self.refusals: dict[str, None] = {}  # for the summary, since a tool can swallow an error and HEAD has no body
        self.sealed: dict[str, dict[str, None]] = {}  # the masked fields of each operation's replies
        self._reads, self._region, buckets = reads, region, Buckets(reads.make, region)

        async def write(call: Call) -> Success:
            return await writes.make(await buckets.placed(call))

        self._retries = Retries(write)
        self._heartbeat = 25.0  # seconds. botocore gives up on a reply after 60, unless it is told otherwise

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[int]:
        """Listen on a free port of loopback, and give that port."""
        sizes = {"max_line_size": 65536, "max_field_size": 65536}
        server = web.Server(self._handle, handler_cancellation=True, auto_decompress=False, access_log=None, **sizes)  # type: ignore[arg-type]
        await (runner := web.ServerRunner(server, shutdown_timeout=0.1)).setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()

    async def _handle(self, http: web.BaseRequest) -> web.StreamResponse:
        headers = {name.lower(): ",".join(http.headers.getall(name)) for name in http.headers}
        answer = await self._answer(http, Request(http.method, http.raw_path, headers))
        response = web.Response(status=answer.status, headers=answer.headers, body=answer.body or None)
        if not http.content.at_eof():
            response.force_close()
        return response

    async def _answer(self, http: web.BaseRequest, request: Request) -> Response:
        protocol, service, about = routing.likely_protocol(request), "s3", ""
        try:
            scope = self.credentials.scope_of(request)
            self.credentials.verify(request := replace(request, body=await _body(http)))
            request, candidates = services.candidates(request, scope.service)
            route = routing.route(request, candidates)
            protocol, service = route.protocol, route.operation.service_model.service_name
            about = f"{service}:{route.operation.name}: "
            region = None if scope.region == self._region or scope.region.endswith("-global") else scope.region
            call = customisations.as_meant(Call(service, route.operation.name, decoding.decode(request, route), region))
            success = Success(await self._reads.make(call)) if call.only_reads else await self._write(http, call)
            if fields := dict.fromkeys(sealed_in(success.reply)):
                self.sealed.setdefault(call.name, {}).update(fields)
            return encoding.success(replace(success, reply=customisations.as_sent(call, success.reply)), route)
        except UnicodeError:
            fault = invalid("The request's URL or form is not UTF-8.")
        except Fault as raised:
            fault = raised
        except ConnectionError:
            raise
        except Exception as error:  # a 500 would be retried, and would not say that a write may have been made
            said = f"`foreshow run` failed here ({type(error).__name__}). See `foreshow plans` before you try again."
            fault = Fault("ForeshowUnknown", said)
        if fault.code in _OF_THE_CALL:
            self.refusals[about + str(fault)] = None
        return encoding.failure(fault, protocol, service)

    async def _write(self, http: web.BaseRequest, call: Call) -> Success:
        """Wait for a write's outcome. botocore skips interim responses, and each one restarts its read time-out."""
        is_botocore = any(each in http.headers.get("User-Agent", "").lower() for each in ("botocore", "aws-cli"))
        with self._retries.outcome(call, http.headers.get("amz-sdk-invocation-id")) as outcome:
            while not outcome.done():
                heard = time.monotonic()
                try:
                    await asyncio.wait([outcome], timeout=self._heartbeat)
                except asyncio.CancelledError:  # the tool has hung up, which shows how long it waits
                    self._heartbeat = min(self._heartbeat, max((time.monotonic() - heard) / 3, 0.25))
                    raise
                if is_botocore and http.transport and not outcome.done():
                    http.transport.write(_CONTINUE)
            return outcome.result()


async def _body(http: web.BaseRequest) -> bytes:
    if int(http.headers.get("x-amz-decoded-content-length", http.content_length or 0)) > _LARGEST:
        raise invalid(_TOO_LARGE)
    if http.headers.get("Expect", "").lower() == "100-continue" and http.transport:
        http.transport.write(_CONTINUE)
    body = bytearray()
    async for piece in http.content.iter_any():
        body += piece
        if len(body) > _LARGEST + 256 * 1024:  # which leaves room for the framing of `aws-chunked`
            raise invalid(_TOO_LARGE)
    return bytes(body)
