"""What each API sends for a given text, plain and streamed."""

import json

PHRASE = "I don't know based on the provided documents."
LEAVE = "Full-time staff get 25 days of paid leave a year. Unused leave expires on 31 March."
CAKE = "If a customer returns a cake, keep it sealed and send it to the central kitchen."
QUESTION = "How many days of paid leave do full-time staff get?"
QUOTE = 'Quote: "Full-time staff get 25 days of paid leave a year."\n'
ANSWER = "Full-time staff get 25 days of paid leave."
GOOD = QUOTE + ANSWER


def sse(*events, named=False):
    return [
        (f"event: {event['type']}\n" * named if named else "").encode()
        + b"data: " + (event if isinstance(event, bytes) else json.dumps(event).encode()) + b"\n\n"
        for event in events
    ]  # fmt: skip


def pieces(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def chat(text, stream, tool=False, size=7):
    head = {"id": "chatcmpl-1", "created": 1, "model": "m", "vendor": "kept"}
    usage = {"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13}
    call = {"index": 0, "id": "c1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    calls, finish = ({"tool_calls": [call]}, "tool_calls") if tool else ({}, "stop")
    texts = [text] if isinstance(text, str) else text
    if not stream:
        choices = [
            {
                "index": i,
                "finish_reason": finish,
                "message": {"role": "assistant", "content": t or None} | calls,
            }
            for i, t in enumerate(texts)
        ]
        return [head | {"object": "chat.completion", "choices": choices, "usage": usage}]

    def chunk(index, delta, finish=None):
        choice = {"index": index, "delta": delta, "finish_reason": finish}
        return head | {"object": "chat.completion.chunk", "choices": [choice]}

    events = []
    for i, said in enumerate(texts):
        deltas = [{"content": piece} for piece in pieces(said, size)] + [calls] * tool or [{}]
        deltas[0] = deltas[0] | {"role": "assistant"}
        events += [*(chunk(i, delta) for delta in deltas), chunk(i, {}, finish)]
    return sse(*events, b"[DONE]")


def reply_to(seen, text, **options):
    stream = bool(seen.json.get("stream"))
    kind = "text/event-stream" if stream else "application/json"
    return 200, [("content-type", kind)], chat(text, stream, **options)
