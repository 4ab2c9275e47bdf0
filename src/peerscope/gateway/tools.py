"""Which of an app's tools may act on the world, and so need the user's leave."""

import re

from peerscope.gateway.calls import ApiCall
from peerscope.models.base import Tool, ToolCall
from peerscope.models.values import Json, dig

# A name is not enough, since `transfer_to_savings` moves money. The description must be the
# one that a framework writes: the Agents SDK's or AutoGen's, LangGraph's, ADK's or CrewAI's.
_HANDOFF = re.compile(
    r"transfer_(back_)?to_\S+ (Handoff to |Ask agent '|Transfer (the \w+ )?to another agent)"
    r"|(delegate_work|ask_question)_to_coworker .*coworker",
    re.DOTALL,
)
STRUCTURED_OUTPUT = ("final_result", "final_answer", "set_model_response", "json_tool_call")
_HOSTING_FIELDS = ("mcp_servers", "web_search_options", "functions", "prompt", "cachedContent")


def is_handoff(tool: Tool) -> bool:
    return bool(_HANDOFF.match(f"{tool.name} {tool.description.strip()}"))


def needs_leave(name: str, declared: tuple[Tool, ...]) -> bool:
    return name not in STRUCTURED_OUTPUT and not any(
        tool.name == name and is_handoff(tool) for tool in declared
    )


def hosted_tools(call: ApiCall) -> tuple[str, ...]:
    """The tools, other than plain functions, that a request declares or may bring in."""
    names = [name for name in _HOSTING_FIELDS if name in call.settings]
    for tool in call.settings.get("tools") or ():
        if "type" not in tool and "name" not in tool:  # Gemini names each kind by a field.
            names += [kind for kind in tool if kind != "functionDeclarations"]
        elif tool.get("type") != "function" and "input_schema" not in tool:
            name = tool.get("name") or tool.get("server_label") or dig(tool, "custom", "name")
            names.append(name or tool["type"])
    return tuple(names)


def tool_choice(call: ApiCall) -> tuple[tuple[Tool, ...], bool]:
    """The tools that the reply may call, and whether it must call one."""
    gemini = dig(call.settings, "toolConfig", "functionCallingConfig")
    choice = call.settings.get("tool_choice") or gemini or "auto"
    mode = str(dig(choice, "type") or dig(choice, "mode") or choice).lower()
    name = dig(choice, "name") or dig(choice, "function", "name")
    names = [name] if name else dig(choice, "allowedFunctionNames")
    tools = [t for t in call.request.tools if mode != "none" and (not names or t.name in names)]
    return tuple(tools), bool(tools and (name or mode in ("required", "any")))


def tool_calls(call: ApiCall, body: Json) -> list[ToolCall]:
    """The tool calls of a reply, in all of its choices."""
    field = "choices" if "choices" in body else "candidates"
    bodies = [body | {field: [choice]} for choice in body.get(field) or ()] or [body]
    return [made for one in bodies for made in call.api.read_reply(one).tool_calls]
