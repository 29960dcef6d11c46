"""The paths of well-known apps. Each key is a setting under `app`.

The routes include those whose bodies the paths cannot read. There the guard gives an error, where leaving
them out would give unchecked answers.
"""

from typing import Any

from guard.core.settings import App

# In the steps of a Flowise agent flow: what an agent's knowledge gave it, and a Retriever node's output.
_FLOW_PASSAGES = (
    "[*].data.output.sourceDocuments[*].pageContent",
    "[?@.data.name == 'retrieverAgentflow'].data.output.content",
)
PRESETS: dict[str, dict[str, Any]] = {
    "dify": {
        "routes": ("/*/chat-messages", "/*/completion-messages", "/*/workflows/run", "/*/workflows/{id}/run"),
        "question": "$.inputs.query | $.query",
        "answer": "$.answer",
        "passages": "$.metadata.retriever_resources[*].content",
        "user": "$.user",
        "canned": "$.metadata.annotation_reply",
        "replacement": "$[?@.event == 'message_replace']",
        "traces": (
            "$.audio", "$.thought", "$.observation", "$.tool_input",
            "$.data.inputs", "$.data.process_data", "$.data.outputs", "$.data.text", "$.data.data",
        ),
    },
    "anythingllm": {
        "routes": (
            "/api/v1/workspace/*/chat", "/api/*/stream-chat", "/api/v1/openai/chat/completions",
        ),
        "question": "$.message",
        "answer": "$.textResponse",
        "passages": "$.sources[*].text",
        "traces": ("$.thoughts", "$.thought"),
        "unsupported": {
            "$[?@.type == 'agentInitWebsocketConnection']": (
                "AnythingLLM handed this question to its agent, which answers over a WebSocket that the "
                "guard cannot check. Set the workspace's chat mode to Chat or Query, and do not use @agent."
            ),
        },
    },
    "ragflow": {
        "routes": (
            "/api/v1/*/completions", "/api/v1/*/completion", "/api/v1/*/ask",
            "/v1/conversation/completion", "/v1/conversation/ask",
        ),
        "question": "$.messages[-1].content | $.question",
        "answer": "$.data.answer",
        "passages": "$.data.reference.chunks[*].content",
        "history": "$.messages",
        "user": "$.user_id",
        "error": "$[?@.code && @.code != 0]",
        # With a session or messages, an empty question would still get an answer from the model.
        "opener": "$[?@.question == '' && !@.messages && (!@.session_id || @.session_id in ['', null])]",
        "reasoning_start": "$[?@.data.start_to_think == true]",
        "reasoning_end": "$[?@.data.end_to_think == true]",
        "traces": ("$.data.audio_binary", "$.data.prompt", "$.data.reference.doc_aggs"),
    },
    "flowise": {
        "routes": ("/api/v1/prediction/{id}", "/api/v1/internal-prediction/{id}"),
        "question": "$.question",
        "answer": "$.text",
        "passages": " | ".join((
            "$.sourceDocuments[*].pageContent",
            "$.agentReasoning[*].sourceDocuments[*].pageContent",
            *(f"$.agentFlowExecutedData{rest}" for rest in _FLOW_PASSAGES),
        )),
        "history": "$.history",
        "stream_answer": "$[?@.event == 'token'].data",
        "stream_passages": " | ".join((
            "$[?@.event == 'sourceDocuments'].data[*].pageContent",
            "$[?@.event == 'agentReasoning'].data[*].sourceDocuments[*].pageContent",
            *(f"$[?@.event == 'agentFlowExecutedData'].data{rest}" for rest in _FLOW_PASSAGES),
        )),
        "traces": (
            # The start event repeats the first token.
            "$[?@.event in ['start', 'agentReasoning', 'agentFlowExecutedData', 'usedTools']].data",
            "$[?@.event in ['thinking', 'calledTools', 'tool', 'artifacts']].data",
            "$[?@.event == 'tts_data'].data.audioChunk",
            "$[?@.event == 'metadata'].data.flowVariables",
            "$.agentReasoning", "$.agentFlowExecutedData", "$.usedTools", "$.artifacts", "$.flowVariables",
        ),
    },
    "langserve": {
        "routes": tuple(
            f"{mount}/{verb}"
            for mount in ("", "/*")
            for verb in ("invoke", "stream", "batch", "stream_log", "stream_events")
        ),
        "question": "$.input.question | $.input.input",
        "answer": "$.output.answer",
        "passages": "$.output.context[*].page_content",
        "history": "$.input.chat_history",
        "stream_answer": "$.answer",
        "stream_passages": "$.context[*].page_content",
        "traces": ("$.metadata.callback_events", "$.callback_events"),
    },
}  # fmt: skip
# What a request must hold beside its question, for an app to reply with one JSON document.
WHOLE_REPLY: dict[str, dict[str, Any]] = {
    "dify": {"inputs": {}, "response_mode": "blocking"},
    "ragflow": {"stream": False},
}


def with_preset(app: App) -> App:
    """The paths in force: those that the user set, and the preset's for the rest."""
    preset = PRESETS.get(app.preset or "", {})
    return app.model_copy(update={name: preset[name] for name in preset.keys() - app.model_fields_set})
