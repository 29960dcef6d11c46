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


def responses(text, stream, tool=False, size=7):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    call = {"id": "fc_1", "type": "function_call", "call_id": "c1", "name": "search", "arguments": "{}"}
    call["status"] = "completed"
    thought = {"id": "rs_1", "type": "reasoning", "summary": []}
    output = [thought, *[item] * bool(text), *[call] * tool]
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    if not stream:
        return [whole | {"output": output}]
    events = [("created", {"response": whole | {"status": "in_progress", "output": []}})]
    for index, each in enumerate(output):
        at = {"output_index": index}
        events.append(("output_item.added", at | {"item": each | ({"content": []} if each is item else {})}))
        if each is item:
            place = at | {"item_id": "msg_1", "content_index": 0}
            events.append(("content_part.added", place | {"part": part | {"text": ""}}))
            events += [
                ("output_text.delta", place | {"delta": p, "logprobs": []}) for p in pieces(text, size)
            ]
            events.append(("output_text.done", place | {"text": text, "logprobs": []}))
            events.append(("content_part.done", place | {"part": part}))
        events.append(("output_item.done", at | {"item": each}))
    events.append(("completed", {"response": whole | {"output": output}}))
    numbered = ({"type": f"response.{n}", "sequence_number": i} | e for i, (n, e) in enumerate(events))
    return sse(*numbered, named=True)


def messages(text, stream, tool=False, size=7, cited=None):
    citation = {"type": "char_location", "cited_text": cited, "document_index": 0, "document_title": None}
    citations = [citation | {"start_char_index": 0, "end_char_index": 9}] if cited else None
    call = {"type": "tool_use", "id": "toolu_1", "name": "search", "input": {}}
    said = {"type": "text", "text": text} | ({"citations": citations} if cited else {})
    blocks = [said] * bool(text) + [call] * tool
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
    head["usage"] = {"input_tokens": 9, "output_tokens": 1}
    stop = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    if not stream:
        return [head | stop | {"content": blocks}]
    events = [{"type": "message_start", "message": head | {"content": []}}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        deltas = [{"type": "citations_delta", "citation": each} for each in citations or ()]
        deltas += [{"type": "text_delta", "text": piece} for piece in pieces(text, size)]
        if block is call:
            deltas = [{"type": "input_json_delta", "partial_json": "{}"}]
        start = block if block is call else {"type": "text", "text": ""}
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 4}},
        {"type": "message_stop"},
    ]
    return sse(*events, named=True)


REPLIES = {"completions": chat, "responses": responses, "messages": messages}


def reply_to(seen, text, **options):
    stream = bool(seen.json.get("stream"))
    kind = "text/event-stream" if stream else "application/json"
    write = REPLIES.get(seen.target.partition("?")[0].rpartition("/")[2], chat)
    return 200, [("content-type", kind)], write(text, stream, **options)
