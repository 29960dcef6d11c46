"""The paths of well-known apps. Each key is a setting under `app`.

The routes include those whose bodies the paths cannot read. There the guard gives an error, where leaving
them out would give unchecked answers.
"""

from typing import Any

from guard.core.settings import App

PRESETS: dict[str, dict[str, Any]] = {
    "dify": {
        "routes": ("/*/chat-messages", "/*/completion-messages", "/*/workflows/run", "/*/workflows/{id}/run"),
        "question": "$.inputs.query | $.query",
        "answer": "$.answer",
        "passages": "$.metadata.retriever_resources[*].content",
        "user": "$.user",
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
    },
    "ragflow": {
        "routes": ("/api/v1/*/completions", "/v1/conversation/completion"),
        "question": "$.messages[-1].content | $.question",
        "answer": "$.data.answer",
        "passages": "$.data.reference.chunks[*].content",
        "history": "$.messages",
        "user": "$.user_id",
        "error": "$[?@.code && @.code != 0]",
        "traces": ("$.data.audio_binary", "$.data.prompt", "$.data.reference.doc_aggs"),
    },
    "flowise": {
        "routes": ("/api/v1/prediction/{id}", "/api/v1/internal-prediction/{id}"),
        "question": "$.question",
        "answer": "$.text",
        "passages": "$.sourceDocuments[*].pageContent",
        "history": "$.history",
        "stream_answer": "$[?@.event == 'token'].data",
        "stream_passages": "$[?@.event == 'sourceDocuments'].data[*].pageContent",
        "traces": (
            # The start event repeats the first token.
            "$[?@.event in ['start', 'agentReasoning', 'agentFlowExecutedData', 'usedTools']].data",
            "$.agentReasoning", "$.agentFlowExecutedData", "$.usedTools",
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


def with_preset(app: App) -> App:
    """The paths in force: those that the user set, and the preset's for the rest."""
    preset = PRESETS.get(app.preset or "", {})
    return app.model_copy(update={name: preset[name] for name in preset.keys() - app.model_fields_set})
