"""The command line that the example bots share."""

import argparse
import os
from pathlib import Path

HANDBOOK = Path(__file__).resolve().parent.parent / "guard" / "resources" / "handbook"
# A local server takes any key, but the clients insist on one.
API_KEY = os.environ.get("OPENAI_API_KEY") or "unused"


def read_options(description: str | None) -> argparse.Namespace:
    """The arguments, with `texts`: the documents' paragraphs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--base-url", default="http://127.0.0.1:8080/v1", metavar="URL", help="the guard")
    parser.add_argument("--docs", type=Path, default=HANDBOOK, metavar="FOLDER", help=".md and .txt files")
    parser.add_argument("--model", default="gpt-4o-mini", metavar="NAME")
    parser.add_argument("questions", nargs="+", metavar="QUESTION")
    options = parser.parse_args()
    options.texts = []
    for file in sorted(options.docs.rglob("*")):
        if file.suffix.lower() in (".md", ".txt"):
            try:
                paragraphs = [text.strip() for text in file.read_text("utf-8-sig").split("\n\n")]
            except UnicodeError:
                parser.error(f"{file} is not UTF-8. Save it as UTF-8.")
            options.texts += [text for text in paragraphs if text and not _is_heading(text)]
    if not options.texts:
        parser.error(f"{options.docs} holds no .md or .txt file with text in it.")
    return options


def _is_heading(text: str) -> bool:
    return text.startswith("#") and "\n" not in text
