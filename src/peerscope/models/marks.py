"""The marks with which chat templates set reasoning and tool calls apart from a reply's text."""

import json
import re

_NAME = r"(?:\w{1,12}[:|])?(?:think|thinking|thoughts?|reasoning)(?::\w{1,12})?"
_START = r"(?:<\|start\|>assistant)?"
# gpt-oss writes in channels. A server that drops its special tokens leaves their names bare.
_HEADER = rf"(?:<\|end\|>\s{{0,4}})?{_START}<\|channel\|>"
_FINAL = (
    rf"{_HEADER}final(?:[^<>]{{0,40}}<\|constrain\|>\w{{1,20}})?<\|message\|>|assistantfinal"
    rf"|(?:{_HEADER}\w{{1,12}}|<\|end\|>{_START})(?= to=functions\.)|assistant to=user(?!<)"
)
_CLOSE = (
    rf"<\s?/\s?{_NAME}\s?>|\[/think\]|◁/think▷|<\|end_(?:of_thought|thinking)\|>|<channel\|>"
    r"|<\|close\|>think<\|sep\|>"
)
_OPEN = (
    rf"<\s?{_NAME}(?:\s[^<>]{{0,200}})?>|\[think\]|◁think▷|<\|channel>(?:thought)?"
    r"|<\|(?:begin_of_thought|start_thinking|content_thinking)\|>|<\|open\|>think<\|sep\|>"
    rf"|{_HEADER}(?!commentary (?:json|<))(?:analysis<\|message\|>)?"
    r"|(?:<\|start\|>assistant |\A ?)to=self(?:<\|message\|>)?|\A(?-i:analysis(?=[A-Z])|thought\n)"
)
MESSAGE_END = r"<\|(?:eom|end_message)\|>"
"""Muse and Inkling end each message of a turn in this way, whether or not it is reasoning."""
_MAY_START = r"(?=<[^<]{5}|\[/?t|◁|assistant|\A)"  # Only saves time.
REASONING = re.compile(
    rf"{_MAY_START}(?:(?P<close>(?P<final>{_FINAL})|{_CLOSE})|(?P<end>{MESSAGE_END})|{_OPEN})", re.I
)
WRAPPER = re.compile(
    r"</?response>|<\|(?:(?:start|end)_response|(?:begin|end)_of_solution|return|call|end|eot"
    r"|message_model|content_text|content_model_end_sampling|eo[mt]_id|end_of_msg)\|>"
    r"|<\|(?:open|close)\|>(?:response|message)<\|sep\|>"
    rf"|{_START} ?to=(?:user<\|message\|>|[\w.-]{{1,80}}<\|message\|>(?=<atem:function_calls>))",
    re.I,
)
"""Around visible text, and no part of it."""

CALL = re.compile(
    r"(<[^<>\s]{0,12}(?i:tool[_▁]?calls?(?![_▁]argument)|function_call| calls|python_tag)"
    r'[^<>]{0,20}>|<[^<>]{0,12}invoke(?: name="|>)|<function=|</function>|\[/?TOOL_CALLS?\]'
    r"|to=functions\.|(?<![\w.-])[\w.-]{0,64}+<\|content_invoke_tool_json\|>)"
)
CALL_END = re.compile(r"^[<\[]/|[_▁]end|<tool_call\|>")
CALL_NAME = re.compile(
    r"(?:functions\.|call:|function<.tool▁sep.>)?(?P<name>[\w.-]++)(?!\()"
    r'(?:(?:(?!parameter|arg_key)[^{]){0,80}(?=\{)|"?>?)'
)
"""A call's name, and whatever a template puts between that and its arguments."""
ARGUMENT = re.compile(
    r'\s*<[^<>]{0,12}(?:parameter(?:=| name=")|arg_key>)([^<>"]+)'
    r'(?:</arg_key>\s*<arg_value|"[^<>]*)?>(.*)',
    re.S,
)
ARGUMENT_END = re.compile(r"</[^<>]{0,12}(?:parameter|arg_value)>")
_AS_INVOKE = {
    # Kimi K3 spells its tags with three special tokens.
    r"<\|open\|>tools<\|sep\|>": "<tool_calls>",
    r'<\|open\|>call tool=("[^"<]*")[^<]*<\|sep\|>': r"<invoke name=\1>",
    r'<\|open\|>argument key=("[^"<]*")[^<]*<\|sep\|>': r"<parameter name=\1>",
    r"<\|close\|>argument<\|sep\|>": "</parameter>",
    r"<\|close\|>(?:call|tools)<\|sep\|>": "</invoke>",
    # MiniMax M3 puts a token before each tag, and names an argument's tag after the argument.
    r"\]<\]minimax\[>\[(?=</?(?:invoke|tool_call)\b)": "",
    r"\]<\]minimax\[>\[</[\w.-]+>": "</parameter>",
    r"\]<\]minimax\[>\[<([\w.-]+)>": r'<parameter name="\1">',
}


def with_usual_tags(text: str) -> str:
    """`text`, with the calls of templates that spell their own tags rewritten as `<invoke>`."""
    for theirs, usual in _AS_INVOKE.items():
        text = re.sub(theirs, usual, text)
    return text


def gemma_as_json(arguments: str) -> str:
    """Gemma 4 quotes no key, and has a token for the quotation mark."""
    pieces = arguments.split('<|"|>')
    pieces[::2] = (re.sub(r"(?<=[{,])\s*+(\w++):", r'"\1":', piece) for piece in pieces[::2])
    pieces[1::2] = map(json.dumps, pieces[1::2])
    return "".join(pieces)


def has_mark(text: str) -> bool:
    """Whether `text` has a mark that opens or closes reasoning."""
    return any(not mark["end"] for mark in REASONING.finditer(text))


def last_mark(prompt: str) -> str:
    """The mark of reasoning with which a rendered prompt ends, if any."""
    prompt = prompt.rstrip()
    marks = REASONING.finditer(prompt, max(len(prompt) - 80, 1))
    return next((m[0] for m in marks if m.end() == len(prompt) and not m["end"]), "")


def opens_reasoning(prompt: str) -> bool:
    return shows_thinking(last_mark(prompt))


def shows_thinking(text: str) -> bool:
    """Whether `text`, which may be a reply's first token, has a mark that opens reasoning."""
    return any(not (mark["close"] or mark["end"]) for mark in REASONING.finditer(text))
