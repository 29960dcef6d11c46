"""Each admin page's time, and the memory of `guard export`, on a short log and a long one. Linux only.

Usage, from the project's root: python -m benchmarks.scale
"""

import argparse
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient

from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.store.database import connect, migrate
from guard.store.records import write_records
from guard.store.schema import decisions, texts
from tests.support.handbook_log import answered, refused

DAYS = 29
PERSON_LABELS = 300
PAGES = ["/metrics", "/", "/queue", f"/decisions/{5000:012}", "/worst", "/worst?of=abstain", "/topics"]
PAGES += ["/search", "/search?reason=low_relevance", "/search?reason=error", "/search?q=absent"]


def build(file: Path, size: int) -> None:
    """Copies of 23 records, spread evenly over the window. One in ten is audited, one in 199 has a thumb."""
    migrate(url := f"sqlite:///{file}")
    subjects = ["parking", "pension", "maternity leave", "wifi", "shift swaps"]
    originals = [refused(f"What about {subject}?") for subject in subjects]
    originals += [answered(risk=0.97), *(answered(risk=at / 40) for at in range(17))]
    engine = connect(url)
    write_records(engine, originals)
    engine.dispose()
    own = {
        "id": "printf('%012d', n)",
        "time": f"{time.time() - DAYS * 86400} + n * {DAYS * 86400 / size}",
        "audited": "n % 10 = 0",
    }
    with closing(sqlite3.connect(file, isolation_level=None)) as log:
        log.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -300000")
        indexes = log.execute(
            "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql > ''"
        ).fetchall()
        # Building an index once is quicker than keeping it up.
        log.executescript(";".join(f"DROP INDEX {name}" for name, _ in indexes))
        for table in (decisions, texts):
            names = [column.name for column in table.c]
            log.executescript(f"""
                CREATE TEMP TABLE original AS SELECT * FROM {table.name} ORDER BY id;
                DELETE FROM {table.name};
                WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT {size})
                INSERT INTO {table.name} ({", ".join(names)})
                SELECT {", ".join(own.get(name, name) for name in names)}
                FROM numbers CROSS JOIN original ON original.rowid = n % {len(originals)} + 1;
                DROP TABLE original""")
        log.executescript(";".join(sql for _, sql in indexes))
        label = "INSERT INTO labels (id, source, answerable, faithful, helpful, queued, time) SELECT id"
        verdicts = "decision = 'answer' OR id % 70 = 0, risk < 0.5, NULL"
        audit = "time FROM decisions WHERE audited = 1 ORDER BY"
        log.executescript(f"""
            DELETE FROM tallies;
            INSERT INTO tallies
            SELECT CAST(time / 3600 AS INTEGER), profile, mode, decision, ifnull(reason, ''),
                CASE WHEN risk IS NULL THEN 'unchecked' WHEN risk > max_risk THEN 'flagged' ELSE 'clear' END,
                count(*), sum(audited) FROM decisions GROUP BY 1, 2, 3, 4, 5, 6;
            {label}, 'person', {verdicts}, 1, {audit} time DESC LIMIT {PERSON_LABELS};
            {label}, 'judge', {verdicts}, 0, {audit} id * 7919 % 10007
                LIMIT {DAYS * Settings().audit.judge_per_day};
            {label}, 'feedback', NULL, NULL, risk IS NOT NULL, 0, time FROM decisions WHERE rowid % 199 = 0;
            PRAGMA journal_mode = WAL""")


def compare_pages(files: list[Path], repeats: int) -> None:
    apps = [create_admin(Settings(), connect(f"sqlite:///{file}"), lambda: True) for file in files]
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


def export(file: Path, seconds: float) -> str:
    (file.parent / "guard.yaml").write_text(f"store: {{url: 'sqlite:///{file}'}}")
    command = [sys.executable, "-m", "guard", "export"]
    deadline, rows, peak = time.monotonic() + seconds, 0, 0
    with subprocess.Popen(command, cwd=file.parent, stdout=subprocess.PIPE) as process:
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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{size}.db") for size in arguments.sizes]
        for file, size in zip(files, arguments.sizes, strict=True):
            build(file, size)
        compare_pages(files, arguments.repeats)
        for file, size in zip(files, arguments.sizes, strict=True):
            print(f"Export of {size:,}: {export(file, arguments.export_seconds)}", flush=True)


if __name__ == "__main__":
    main()
