"""An MCP server on standard input and output that misbehaves on request. It notes each message in FOLDER/received."""

import json
import os
import sys
import time

folder, mode = sys.argv[1], sys.argv[2] if sys.argv[2:] else "handshake"
NESTED = {"type": "object", "properties": {"colour": {"type": "string"}}}
TAKES = {"text": {"type": "string"}, "share": {"type": "number"}, "style": {"$ref": "#/$defs/style"}, "after": {}}


def tools():
    schema = {"type": "object", "properties": TAKES, "$defs": {"style": NESTED}}
    names = ("look", "note", "refuse", "crash", "ask", "hang", "die", "flood", "chatter")
    every = {name: {"name": name, "description": f"Does {name}.", "inputSchema": schema} for name in names}
    every["note"]["annotations"] = {"readOnlyHint": True}
    if os.path.exists(f"{folder}/tools.json"):  # noqa: PTH110
        with open(f"{folder}/tools.json") as file:  # noqa: PTH123
            every |= {each["name"]: every.get(each["name"], {}) | each for each in json.load(file)}
    return [*every.values()]


def called(name, arguments):
    said = arguments.get("text", "").replace("$KEY", os.environ.get("NOTES_KEY", ""))
    if said == "$NEWS":
        print('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}')
    if name == "hang":
        time.sleep(600)
    elif name == "die":
        os._exit(1)
    while name in ("flood", "chatter"):
        sys.stdout.write("x" * 100_000 if name == "flood" else '{"jsonrpc":"2.0","method":"notifications/message"}\n')
    if name in ("crash", "ask"):
        return (
            {"error": {"code": -32603, "message": said}}
            if name == "crash"
            else {"result": {"resultType": "input_required"}}
        )
    said = json.dumps(dict(os.environ)) if said == "$ENV" else said
    return {"result": {"content": [{"type": "text", "text": f"Got {said}"}], "isError": name == "refuse"}}


def answer(method, params):
    if mode == "stateless" and "_meta" not in params:
        return {"error": {"code": -32022, "message": "Unsupported protocol version"}}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        return {
            "result": {
                "tools": tools()[start : start + 5],
                "nextCursor": str(start + 5) if tools()[start + 5 :] else None,
            }
        }
    if method == "tools/call":
        return called(params["name"], params["arguments"])
    name = sys.argv[3] if sys.argv[3:] else "unruly"
    offers = {"tools": {"listChanged": mode == "announcing"}}
    return {"result": {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": {"name": name}}}


print("A banner that is no message.", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    with open(f"{folder}/received", "a") as log:  # noqa: PTH123
        log.write(json.dumps(message | {"pid": os.getpid()}) + "\n")
    if "id" in message:
        print(
            json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer(message["method"], message["params"])}),
            flush=True,
        )
