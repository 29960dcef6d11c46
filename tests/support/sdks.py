"""One question through each real SDK, with its strictest helper."""

from types import SimpleNamespace

import anthropic

from tests.support.replies import LEAVE, QUESTION

SCHEMA = {"type": "object", "properties": {}}
TOOLS = {
    "chat": [{"type": "function", "function": {"name": "search", "parameters": SCHEMA, "strict": True}}],
    "responses": [{"type": "function", "name": "search", "parameters": SCHEMA}],
    "anthropic": [{"name": "search", "input_schema": SCHEMA}],
}


def claude(guard):
    return anthropic.Anthropic(base_url=guard.url, api_key="sk-test", max_retries=0)


def ask(guard, dialect, stream, question=QUESTION, passages=(LEAVE,), tools=False):
    """The final text, the text as it was streamed, and the names of the tools called."""
    options = {"model": "m"} | ({"tools": TOOLS[dialect]} if tools else {})
    if passages is not None:
        options["extra_body"] = {"guard": {"passages": list(passages)}}
    said, deltas = [{"role": "user", "content": question}], None
    if dialect == "chat":
        api = guard.openai.chat.completions
        if stream:
            with api.stream(messages=said, **options) as events:
                deltas = [event.delta for event in events if event.type == "content.delta"]
                reply = events.get_final_completion()
        else:
            reply = api.create(messages=said, **options)
        message = reply.choices[0].message
        text, calls = message.content or "", [call.function.name for call in message.tool_calls or ()]
    elif dialect == "responses":
        if stream:
            with guard.openai.responses.stream(input=question, **options) as events:
                seen = list(events)
                reply = events.get_final_response()
            assert [event.sequence_number for event in seen] == list(range(len(seen)))
            deltas = [event.delta for event in seen if event.type == "response.output_text.delta"]
            assert {e.text for e in seen if e.type == "response.output_text.done"} <= {reply.output_text}
        else:
            reply = guard.openai.responses.create(input=question, **options)
        text, calls = reply.output_text, [item.name for item in reply.output if item.type == "function_call"]
    else:
        with claude(guard) as client:
            if stream:
                with client.messages.stream(messages=said, max_tokens=99, **options) as events:
                    deltas = list(events.text_stream)
                    reply = events.get_final_message()
            else:
                reply = client.messages.create(messages=said, max_tokens=99, **options)
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [block.name for block in reply.content if block.type == "tool_use"]
    assert deltas is None or "".join(deltas) == text
    return SimpleNamespace(text=text, calls=calls, deltas=deltas)
