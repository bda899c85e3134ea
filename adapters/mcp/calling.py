"""The action `mcp.call`: one call of a tool, previewed by its description if it has one."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Content,
    Effect,
    Json,
    Kind,
    Notice,
    Owner,
    PlannedStep,
    Refused,
    Rehearsed,
    Reply,
    Request,
    Source,
    Stage,
    Unknown,
    Wire,
    brief,
    in_quotes,
    is_placeholder,
)
from foreshow.adapters.mcp import arguments
from foreshow.adapters.mcp.described import effects, read_back
from foreshow.adapters.mcp.described.file import Description, shipped
from foreshow.adapters.mcp.described.prediction import Expected, NoPreview, Prediction, World, predict
from foreshow.adapters.mcp.params import ToolCall
from foreshow.adapters.mcp.pins import Listing, fingerprint
from foreshow.adapters.mcp.protocol import TOOL_ERROR, Fields, excerpt, fields, text_of
from foreshow.adapters.mcp.reading import sources_in
from foreshow.adapters.mcp.schemas import require_fitting
from foreshow.adapters.mcp.settings import plain
from foreshow.adapters.mcp.upstream import Upstream


@dataclass(frozen=True)
class Snapshot:
    expected: Expected
    tool: Fields = field(default_factory=dict)
    preview: Prediction | NoPreview | Blocked | None = None


def description_of(upstream: Upstream, listing: Listing | None = None) -> Description | None:
    """Return the owner's description, or else the one that comes with Foreshow for this server."""
    given, pinned = upstream.settings.describe, listing or upstream.pins.read()
    if isinstance(given, Description):
        return given
    return found if given and pinned and (found := shipped().get(pinned.server)) and found.is_of(pinned.tools) else None


def _after_an_error(step: PlannedStep, act: Act) -> Iterator[Unknown]:
    """A tool can fail halfway, so its error does not rule out an effect that no read can show."""
    unread = [each for each in step.effects if each.kind != "resource" or is_placeholder(each.id)]
    if unread and act.answer == "refused" and act.reply and TOOL_ERROR in act.reply.text:
        tool = f"{in_quotes(str(step.requests[0].params['name']))} on {step.account}"
        yield Unknown(
            summary=f"Called {tool}. It answered with an error, and may have done part of its work first.",
            about=f"what {tool} did before its error",
            because="No read shows what it did.",
            may_hide=get_args(Kind)[:-1],
            basis="acknowledged",
            facts=unread[0].facts,
        )


class CallTool(Action[ToolCall, Snapshot]):
    name = "mcp.call"
    description = "Call a tool of an MCP server."
    params = ToolCall

    def __init__(self, upstream: Upstream, owner: Owner) -> None:
        self._upstream, self._owner, self._screen = upstream, owner, upstream.link.screen

    def observe(self, params: ToolCall, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        tool = self._upstream.usable(wire, params.tool, at_once=earlier is None)
        require_fitting(params.arguments, fields(tool.get("inputSchema")))
        expected = earlier.expected if earlier else Expected()
        try:
            description = description_of(self._upstream)
            if not (description and params.tool in description.tools):
                raise NoPreview("Foreshow has no description of this tool.")
            world = World(description, self._upstream, wire, params.arguments, expected)
            return Snapshot(expected, tool, predict(description.tools[params.tool], world))
        except (NoPreview, Blocked) as why:
            return Snapshot(expected, tool, why)

    def rehearse(self, params: ToolCall, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        shown, preview = arguments.masked(params.arguments, self._screen), snapshot.preview
        if stage.approved and "because" in stage.approved.memo:  # what was approved unseen needs no preview now
            preview = NoPreview(stage.approved.memo["because"])
        if isinstance(preview, Blocked):
            raise preview
        call = self._call(params, shown, snapshot.tool, stage)
        if isinstance(preview, Prediction):
            described = effects.rehearsed(preview, call, stage, self._screen)
            if not described.effects:
                nothing = Notice(code="nothing_matched", message=f"The call of {params.tool} would change nothing.")
                described = replace(described, requests=(), warnings=[nothing])
            return replace(described, leaves=Snapshot(preview.leaves))
        about = f"{in_quotes(brief(params.tool))} on {stage.account}"
        unknown = Unknown(
            summary=f"Calls {about}, {arguments.in_short(shown)}. It was not rehearsed, so what it does is not known.",
            about=f"what {about} does",
            because=str(preview),
            may_hide=get_args(Kind)[:-1],
            facts={"likeness": fingerprint([params.tool, shown])},
        )
        said = brief(" ".join(str(snapshot.tool.get("description", "")).split()), 400)
        where = {**call.where, "The server's words": in_quotes(said) if said else "None", "No preview": str(preview)}
        leaves = Snapshot(Expected(is_lost=True))
        return replace(call, effects=[unknown], where=where, memo={"because": str(preview)}, leaves=leaves)

    def execute(self, request: Request, wire: Wire) -> Reply:
        try:
            result = self._upstream.send(wire, request)
        except Refused as error:
            refusal = Refused(self._screen.for_plans(str(error)))
            refusal.answer = error.answer
            raise refusal from None
        minted = read_back.minted(description_of(self._upstream), str(request.params["name"]), result)
        return Reply(text=brief(self._screen.for_plans(text_of(result)[:5000]), 500), answer=result, minted=minted)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        reply = acts[-1].reply if acts[-1].answer == "accepted" else None
        if "because" not in step.memo:
            found = read_back.found(step, acts[-1], description_of(self._upstream), self._upstream, wire)
            return [*found, *_after_an_error(step, acts[-1])]
        if reply is None:
            return [*_after_an_error(step, acts[-1])]
        said = excerpt(reply.text) if reply.text.strip() else "a result with no text"
        summary = (
            f"Called {in_quotes(str(step.requests[0].params['name']))} on {step.account}. The server answered: {said}"
        )
        return [step.effects[0].model_copy(update={"summary": summary, "basis": "acknowledged"})]

    def sources(self, request: Request, answer: Mapping[str, Any]) -> Iterable[Source]:
        return sources_in(str(request.params["name"]), answer)

    def _call(self, params: ToolCall, shown: Fields, tool: Fields, stage: Stage) -> Rehearsed[Snapshot]:
        """Return what every call has, whether or not it is described."""
        has_secret, settings = shown != params.arguments, self._upstream.settings
        body = json.dumps({"name": params.tool, "arguments": params.arguments}, sort_keys=True).encode()
        request = Request(
            endpoint=self._upstream.link.endpoint,
            operation="tools/call",
            params={"name": params.tool, "arguments": arguments.signable(shown)},
            body=stage.keep(body, "nobody", salted=True) if has_secret else stage.keep(body),
        )
        outline = "\n".join(arguments.lines(shown)) if shown else "None"
        # The endpoint is only the program's name. A secret may be replaced while a plan waits, so those are left out.
        words = [each for each in settings.command if isinstance(each, str)]
        places = {name: each for name, each in (settings.env | settings.headers).items() if isinstance(each, str)}
        server = [stage.salt, words, places, str(settings.cwd), plain(settings.url or "")]
        relies: dict[str, Json] = {"tool's definition": fingerprint(tool), "server's set-up": fingerprint(server)}
        return Rehearsed(
            requests=[request],
            effects=[],
            warnings=[*arguments.warnings(params.arguments, shown, self._owner)],
            contents=[Content(title=f"Arguments of {brief(params.tool)}", body=stage.keep(outline.encode()))],
            relies=relies,
            operation=f"mcp:{params.tool}",
            where={"Tool": params.tool},
        )
