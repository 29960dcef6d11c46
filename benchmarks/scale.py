"""Each admin page's time, and the memory of `guard export`, on a short log and a long one. Linux only.

Usage, from the project's root: python -m benchmarks.scale [--postgresql]
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import text

from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.store.database import connect, migrate
from guard.store.records import write_records
from guard.store.schema import decisions, texts
from tests.support.handbook_log import answered, refused
from tests.support.postgres import Postgres

DAYS = 29
PERSON_LABELS = 300
PAGES = ["/metrics", "/", "/queue", f"/decisions/{5000:012}", "/worst", "/worst?of=abstain", "/topics"]
SEARCHES = ["", "reason=low_relevance", "reason=error", "only=flagged", "label=thumbs_down"]
SEARCHES += ["label=unfaithful&by=person", "q=user-7&in=user", "q=0004999&in=id", "q=absent"]
PAGES += [f"/search?{query}" for query in SEARCHES]
_IN_BULK = {
    "sqlite": ["PRAGMA foreign_keys = OFF", "PRAGMA journal_mode = OFF", "PRAGMA cache_size = -300000"],
    # It skips the foreign keys.
    "postgresql": ["SET session_replication_role = replica", "SET maintenance_work_mem = '300MB'"],
}


def build(url: str, size: int) -> None:
    """Copies of 23 records, spread evenly over the window. One in ten is audited, one in 199 has a thumb."""
    migrate(url)
    subjects = ["parking", "pension", "maternity leave", "wifi", "shift swaps"]
    originals = [refused(f"What about {subject}?") for subject in subjects]
    originals += [answered(risk=0.97), *(answered(risk=at / 40) for at in range(17))]
    engine = connect(url)
    write_records(engine, originals)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as log:
        indexes = [*decisions.indexes, *texts.indexes]
        # Building an index once is quicker than keeping it up.
        for index in indexes:
            index.drop(log)
        for statement in (*_IN_BULK[engine.name], *_copies(len(originals), size)):
            log.execute(text(statement))
        for index in indexes:
            index.create(log)
        for statement in _counts_and_labels():
            log.execute(text(statement))
        # The second is what PostgreSQL does by itself within a minute.
        log.execute(text("PRAGMA journal_mode = WAL" if engine.name == "sqlite" else "VACUUM ANALYZE"))
    engine.dispose()


def _copies(originals: int, size: int) -> Iterator[str]:
    own = {
        "id": "substr(CAST(1000000000000 + n AS TEXT), 2)",
        "time": f"{time.time() - DAYS * 86400} + n * {DAYS * 86400 / size}",
        "audited": "n % 10 = 0",
        "user_id": f"'user-' || (n % {size // 50})",
    }
    for table in (decisions, texts):
        names, name = [column.name for column in table.c], table.name
        yield f"CREATE TEMP TABLE original AS SELECT *, row_number() OVER (ORDER BY id) AS place FROM {name}"
        yield f"DELETE FROM {name}"
        yield f"""
            WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {size - 1})
            INSERT INTO {name} ({", ".join(names)}) SELECT {", ".join(own.get(each, each) for each in names)}
            FROM numbers CROSS JOIN original WHERE place = n % {originals} + 1"""
        yield "DROP TABLE original"


def _counts_and_labels() -> Iterator[str]:
    yield "DELETE FROM tallies"
    yield """
        INSERT INTO tallies
        SELECT CAST(floor(time / 3600) AS INTEGER), profile, mode, decision, coalesce(reason, ''),
            CASE WHEN risk IS NULL THEN 'unchecked' WHEN risk > max_risk THEN 'flagged' ELSE 'clear' END,
            decision = 'answer', policy_version, '', count(*), sum(CAST(audited AS INTEGER))
        FROM decisions GROUP BY 1, 2, 3, 4, 5, 6, 7, 8"""
    label = "INSERT INTO labels (id, source, answerable, faithful, helpful, queued, time) SELECT id"
    number, audit = "CAST(id AS BIGINT)", "time FROM decisions WHERE audited ORDER BY"
    verdicts = f"decision = 'answer' OR {number} % 70 = 0, risk < 0.5, NULL"
    judged = DAYS * Settings().audit.judge_per_day
    yield f"{label}, 'person', {verdicts}, TRUE, {audit} time DESC LIMIT {PERSON_LABELS}"
    yield f"{label}, 'judge', {verdicts}, FALSE, {audit} {number} * 7919 % 10007 LIMIT {judged}"
    thumbs = f"time FROM decisions WHERE {number} % 199 = 0"
    yield f"{label}, 'feedback', NULL, NULL, risk IS NOT NULL, FALSE, {thumbs}"


def compare_pages(urls: list[str], repeats: int) -> None:
    apps = [create_admin(Settings(), connect(url), lambda: True) for url in urls]
    clients = [TestClient(app, "http://127.0.0.1") for app in apps]
    print("| Page | Short log | Long log | Ratio |\n|---|---|---|---|")
    for path in PAGES:
        seconds: list[list[float]] = [[], []]
        # In turns, so that other work on the machine slows both alike. The first turn pays for imports.
        for _ in range(repeats + 1):
            for app, client, taken in zip(apps, clients, seconds, strict=True):
                app.state.gauges.refresh()
                began = time.perf_counter()
                client.get(path).raise_for_status()
                if path == "/metrics":
                    # A scrape gives up on a slow query, which would flatter the long log.
                    app.state.gauges.rates()
                taken.append(time.perf_counter() - began)
        short, long = (statistics.median(taken[1:]) * 1000 for taken in seconds)
        print(f"| `{path}` | {short:.0f} ms | {long:.0f} ms | {long / short:.1f} |", flush=True)


def export(url: str, folder: Path, seconds: float) -> str:
    (folder / "guard.yaml").write_text(f"store: {{url: '{url}'}}")
    command = [sys.executable, "-m", "guard", "export"]
    deadline, rows, peak = time.monotonic() + seconds, 0, 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        for rows, _ in enumerate(process.stdout or (), 1):
            if rows % 100 == 0:
                found = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                peak = max([peak, *map(int, found)])
                if time.monotonic() > deadline:
                    process.terminate()
                    break
    if process.returncode > 0:
        raise SystemExit("The export failed.")
    return f"{rows:,} rows written, peak {peak * 1024 / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--export-seconds", type=float, default=30, help="Stop each export after this long.")
    parser.add_argument("--postgresql", action="store_true", help="Start a server, in place of SQLite.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        urls = [f"sqlite:///{folder}/{size}.db" for size in arguments.sizes]
        if arguments.postgresql:
            stack.callback((server := Postgres()).remove)
            urls = [server.new_database() for _ in urls]
        for url, size in zip(urls, arguments.sizes, strict=True):
            build(url, size)
        compare_pages(urls, arguments.repeats)
        for url, size in zip(urls, arguments.sizes, strict=True):
            print(f"Export of {size:,}: {export(url, Path(folder), arguments.export_seconds)}", flush=True)


if __name__ == "__main__":
    main()
