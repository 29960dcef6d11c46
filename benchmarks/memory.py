"""The peak memory of `guard serve` with the default models, after short and very long requests. Linux only.

Usage, from the project's root: python -m benchmarks.memory DATA_FOLDER
"""

import argparse
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.support.process import serving
from tests.support.replies import reply_to
from tests.support.servers import Upstream

LONG_PROMPT_CHARS = 512_000


def family(pid: int) -> list[int]:
    children = (file.read_text().split() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(each for group in children for child in group for each in family(int(child)))]


def report(when: str, pid: int) -> None:
    for each in family(pid):
        status, maps = (Path(f"/proc/{each}/{name}").read_text() for name in ("status", "maps"))
        now, peak = (
            int(re.findall(rf"{key}:\s+(\d+)", status)[0]) * 1024 / 1e6 for key in ("VmRSS", "VmHWM")
        )
        role = "worker" if "onnxruntime" in maps and each != pid else "parent" if each == pid else "other"
        print(f"| {when} | {role} | {now:.0f} MB | {peak:.0f} MB | {'yes' if 'libtorch' in maps else 'no'} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--requests", type=int, default=24)
    arguments = parser.parse_args()
    lines = (arguments.data_folder / "handbook_answers.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines][: arguments.requests]
    pages = "\n\n".join(text for row in rows for text in row["contexts"])
    filler = (pages * (LONG_PROMPT_CHARS // len(pages) + 1))[:LONG_PROMPT_CHARS]
    # A claim of hundreds of words fills the NLI model's input, which is its largest working memory.
    rambling = " ".join(re.findall(r"\w+", pages)[:450])
    long_rows = [row | {"contexts": [filler, *row["contexts"]]} for row in rows[:2]]
    rows += [
        *long_rows,
        *(row | {"answer": f"{row['answer']} {at} {rambling}"} for at, row in enumerate(rows[:2])),
    ]
    upstream = Upstream()

    def answer(seen: Any) -> Any:
        row = rows[int(seen.json["user"])]
        return reply_to(seen, f'Quote: "{row["quote"]}"\n{row["answer"]}')

    upstream.script = answer
    # Enforced, so that every check has run by the time that its reply arrives.
    settings = {"faithfulness": {"mode": "enforce"}, "limits": {"check_seconds": 300}}
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), upstream={"url": upstream.url}, **settings) as guard,
    ):

        def ask(at: int) -> int:
            messages = [{"role": "user", "content": rows[at]["question"]}]
            body = {
                "model": "m",
                "user": str(at),
                "messages": messages,
                "guard": {"passages": rows[at]["contexts"]},
            }
            return int(
                guard.http.post(f"{guard.url}/v1/chat/completions", json=body, timeout=600).status_code
            )

        print("| When | Process | Resident | Peak | torch loaded |\n|---|---|---|---|---|")
        report("ready", guard.process.pid)
        with ThreadPoolExecutor(8) as clients:
            statuses = list(clients.map(ask, range(len(rows))))
        report("after traffic", guard.process.pid)
        # Memory after checks that broke would say nothing.
        if set(statuses) != {200}:
            raise SystemExit(
                f"Some requests failed: {statuses}\n{Path(folder, 'stderr').read_text()[-2000:]}"
            )
    upstream.served.stop()


if __name__ == "__main__":
    main()
