"""`guard init`."""

from typing import Annotated

from typer import Option

from guard.core.errors import InputError


def init(
    upstream: Annotated[str | None, Option(metavar="URL", help="The LLM API or app to guard.")] = None,
    force: Annotated[bool, Option("--force", help="Replace files that are there already.")] = False,
) -> None:
    """Write ./guard.yaml, and the Prometheus and Grafana files."""
    from pydantic import ValidationError

    from guard.core.settings import Upstream
    from guard.files.settings import DEFAULT_FILE
    from guard.files.starter import starter_files, write_new

    try:
        Upstream(url=upstream)
    except ValidationError:
        raise InputError("--upstream needs a full URL, such as http://localhost:11434/v1.") from None
    for path, text in starter_files(upstream):
        written = write_new(path, text, replace=force)
        print(f"Wrote {path}" if written else f"Kept {path}, which was there already. --force replaces it.")
        if written and path == DEFAULT_FILE:
            print(
                "  Your own LLM will check each answer, which about doubles the tokens that it reads. "
                "To spend none, set faithfulness.checker: local."
            )
    print(f"Next: {'' if upstream else 'set upstream.url in guard.yaml, and '}run `guard doctor`.")
