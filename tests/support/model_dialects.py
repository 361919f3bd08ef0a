"""How the scripted model's moves are spelled on the wire, in the tools that each harness offers."""

import json


def _text_of(turns):
    parts = (turn["content"] for turn in turns if turn.get("role") == "user")
    return "\n".join(part if isinstance(part, str) else "\n".join(b.get("text", "") for b in part) for part in parts)


class Messages:
    def __init__(self, request, serial):
        self.request, self.serial, self.prompt = request, serial, _text_of(request["messages"])
        blocks = [
            block for turn in request["messages"] if isinstance(turn["content"], list) for block in turn["content"]
        ]
        self.moves_made = sum(block["type"] == "tool_result" for block in blocks)

    def call(self, move):
        capitals = any(tool["name"] == "Bash" for tool in self.request.get("tools", []))  # Claude Code's, and not Pi's
        place = {"file_path" if capitals else "path": move[1]}
        match move:
            case "shell", command:
                name, arguments = "bash", {"command": command}
            case "edit", _, old, new if capitals:
                name, arguments = "edit", place | {"old_string": old, "new_string": new}
            case "edit", _, old, new:
                name, arguments = "edit", place | {"edits": [{"oldText": old, "newText": new}]}
            case "write", _, text:
                name, arguments = "write", place | {"content": text}
            case _:
                name, arguments = "read", place
        name = name.title() if capitals else name
        return {"type": "tool_use", "id": f"toolu_{self.serial}", "name": name, "input": arguments}

    def whole(self, move, usage):
        last = isinstance(move, str)
        return {
            "type": "message",
            "id": f"msg_{self.serial}",
            "role": "assistant",
            "model": self.request["model"],
            "content": [{"type": "text", "text": move if last else "Next."}, *([] if last else [self.call(move)])],
            "stop_reason": "end_turn" if last else "tool_use",
            "usage": {
                "input_tokens": usage["input"],
                "output_tokens": usage["output"],
                "cache_read_input_tokens": usage["cache_read"],
                "cache_creation_input_tokens": usage["cache_write"],
            },
        }

    def events(self, move, usage):
        reply = self.whole(move, usage)
        opening = reply | {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": opening}
        for index, block in enumerate(reply["content"]):
            empty = {"text": ""} if "text" in block else {"input": {}}
            arguments = {"type": "input_json_delta", "partial_json": json.dumps(block.get("input"))}
            delta = {"type": "text_delta", "text": block["text"]} if "text" in block else arguments
            for stage, more in (("start", {"content_block": block | empty}), ("delta", {"delta": delta}), ("stop", {})):
                yield {"type": f"content_block_{stage}", "index": index, **more}
        ending = {"delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": usage["output"]}}
        yield from ({"type": "message_delta", **ending}, {"type": "message_stop"})


class Responses:
    def __init__(self, request, serial):
        self.request, self.serial, self.prompt = request, serial, _text_of(request["input"])
        self.moves_made = sum(item.get("type", "").endswith("_output") for item in request["input"])

    def call(self, move):
        match move:
            case "write", path, text:
                change = [f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines())]
            case "edit", path, old, new:
                change = [f"*** Update File: {path}", "@@", f"-{old}", *(f"+{line}" for line in new.splitlines())]
            case kind, subject:
                return "exec_command", {"cmd": f"cat {subject}" if kind == "read" else subject, "yield_time_ms": 30000}
        return "apply_patch", "\n".join(["*** Begin Patch", *change, "*** End Patch"])

    def item(self, move):
        if isinstance(move, str):
            return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move}]}
        (tool, arguments), call = self.call(move), {"call_id": f"call_{self.serial}"}
        if not self.request.get("tools"):  # this model is given one tool, which runs JavaScript
            tool, arguments = "exec", f"const done = await tools.{tool}({json.dumps(arguments)}); text(done);"
        if isinstance(arguments, str):
            return call | {"type": "custom_tool_call", "name": tool, "input": arguments}
        return call | {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}

    def events(self, move, usage):
        reply, read = {"id": f"resp_{self.serial}"}, usage["input"] + usage["cache_read"]
        counts = {"input_tokens": read, "output_tokens": usage["output"], "total_tokens": read + usage["output"]}
        counts["input_tokens_details"] = {"cached_tokens": usage["cache_read"]}
        yield {"type": "response.created", "response": reply}
        yield {"type": "response.output_item.done", "item": self.item(move) | {"id": f"item_{self.serial}"}}
        yield {"type": "response.completed", "response": reply | {"usage": counts}}
