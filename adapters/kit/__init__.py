"""The plugin contract: all that an adapter is written against. docs/plugins.md is its manual."""

from foreshow.adapters.kit.adapter import (
    Action,
    Adapter,
    Explainer,
    Owner,
    Read,
    Rehearsed,
    Stage,
    Upkeep,
    Without,
    hookimpl,
)
from foreshow.adapters.kit.api import Api, ApiSettings, Identity
from foreshow.adapters.kit.errors import (
    Blocked,
    Denied,
    MissingExtra,
    NotDone,
    NotModelled,
    NotYet,
    OutOfTime,
    Refused,
    Unreachable,
)
from foreshow.adapters.kit.params import parse_json
from foreshow.adapters.kit.settings import (
    Duration,
    HomeFolder,
    HomePath,
    Secret,
    Server,
    ServerSettings,
    Text,
    Url,
    clean_url,
)
from foreshow.adapters.kit.toolbox import Tool, Toolbox
from foreshow.adapters.kit.wire.channel import Channel
from foreshow.adapters.kit.wire.folder import Folder, Ran
from foreshow.adapters.kit.wire.gateway import Gateway, Link, Write
from foreshow.adapters.kit.wire.handles import Handles
from foreshow.adapters.kit.wire.http import Answer, Call, Http, url_path
from foreshow.adapters.kit.wire.isolated import Isolated
from foreshow.adapters.kit.wire.oauth import OAuth
from foreshow.adapters.kit.wire.own_file import OwnFile
from foreshow.adapters.kit.wire.pacing import Pacer, in_turn
from foreshow.adapters.kit.wire.program import Process, Program
from foreshow.adapters.kit.wire.runner import Job, Runner
from foreshow.adapters.kit.wire.sharing import Consulted, Shared, Topic
from foreshow.adapters.kit.wire.wire import Wire
from foreshow.contracts.api import Page
from foreshow.contracts.base import leaks
from foreshow.contracts.base.canonical import canonical, digest
from foreshow.contracts.base.errors import choices
from foreshow.contracts.base.model import Given, Json, Model
from foreshow.contracts.base.text import backups_left, brief, counted, in_quotes, listing, size
from foreshow.contracts.base.zones import Zone, known_zone
from foreshow.contracts.origins.source import Source
from foreshow.contracts.plan import money
from foreshow.contracts.plan.agenda import Agenda
from foreshow.contracts.plan.agenda import Day as AgendaDay
from foreshow.contracts.plan.agenda import Row as AgendaRow
from foreshow.contracts.plan.agenda import Slot as AgendaSlot
from foreshow.contracts.plan.effects import (
    Access,
    Amount,
    Basis,
    Breakage,
    Effect,
    Hop,
    Kind,
    Message,
    Money,
    Recipient,
    Resource,
    Reversibility,
    Unknown,
)
from foreshow.contracts.plan.plan import (
    Content,
    Examined,
    File,
    Near,
    Noise,
    Notice,
    PlannedStep,
    Readers,
    Request,
    Undoing,
    WayBack,
)
from foreshow.contracts.plan.receipt import Act, Outcome, Reply
from foreshow.contracts.plan.references import fill as fill_placeholders
from foreshow.contracts.plan.references import is_placeholder
from foreshow.contracts.plan.references import readable as name_placeholders

__all__ = [
    "Access",
    "Act",
    "Action",
    "Adapter",
    "Agenda",
    "AgendaDay",
    "AgendaRow",
    "AgendaSlot",
    "Amount",
    "Answer",
    "Api",
    "ApiSettings",
    "Basis",
    "Blocked",
    "Breakage",
    "Call",
    "Channel",
    "Consulted",
    "Content",
    "Denied",
    "Duration",
    "Effect",
    "Examined",
    "Explainer",
    "File",
    "Folder",
    "Gateway",
    "Given",
    "Handles",
    "HomeFolder",
    "HomePath",
    "Hop",
    "Http",
    "Identity",
    "Isolated",
    "Job",
    "Json",
    "Kind",
    "Link",
    "Message",
    "MissingExtra",
    "Model",
    "Money",
    "Near",
    "Noise",
    "NotDone",
    "NotModelled",
    "NotYet",
    "Notice",
    "OAuth",
    "OutOfTime",
    "Outcome",
    "OwnFile",
    "Owner",
    "Pacer",
    "Page",
    "PlannedStep",
    "Process",
    "Program",
    "Ran",
    "Read",
    "Readers",
    "Recipient",
    "Refused",
    "Rehearsed",
    "Reply",
    "Request",
    "Resource",
    "Reversibility",
    "Runner",
    "Secret",
    "Server",
    "ServerSettings",
    "Shared",
    "Source",
    "Stage",
    "Text",
    "Tool",
    "Toolbox",
    "Topic",
    "Undoing",
    "Unknown",
    "Unreachable",
    "Upkeep",
    "Url",
    "WayBack",
    "Wire",
    "Without",
    "Write",
    "Zone",
    "backups_left",
    "brief",
    "canonical",
    "choices",
    "clean_url",
    "counted",
    "digest",
    "fill_placeholders",
    "hookimpl",
    "in_quotes",
    "in_turn",
    "is_placeholder",
    "known_zone",
    "leaks",
    "listing",
    "money",
    "name_placeholders",
    "parse_json",
    "size",
    "url_path",
]
