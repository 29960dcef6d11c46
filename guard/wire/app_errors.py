"""An error inside a stream, as each app's own clients expect it. They skip an event of any other shape."""

from guard.core.errors import ExchangeError
from guard.wire.dialect import openai_error
from guard.wire.frames import Frame


def error_event(preset: str | None, error: ExchangeError) -> Frame:
    text, status = str(error), error.status
    match preset:
        case "dify":
            return Frame({"event": "error", "status": status, "code": error.reason.value, "message": text})
        case "anythingllm":
            return Frame({"type": "abort", "textResponse": None, "sources": [], "close": True, "error": text})
        case "ragflow":
            return Frame({"code": status, "message": text, "data": {"answer": f"**ERROR**: {text}"}})
        case "flowise":
            return Frame({"event": "error", "data": text})
        case "langserve":
            return Frame({"status_code": status, "message": text}, fields=b"event: error\n")
    return Frame(openai_error(error))
