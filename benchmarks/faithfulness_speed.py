"""The local checker's CPU time on realistic turns, beside that of another checkout.

python -m benchmarks.faithfulness_speed DATA OTHER_CHECKOUT [EVERY_NTH_TURN]

Each runs in a process of its own, through the public `Guard.check`, after one warm-up.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.shares import rows_of

TIMED = """
import json, sys, time
from guard import Guard

with Guard({"limits": {"check_seconds": 600}}) as guard:
    guard.check("When is it open?", ["We open at nine."], "It opens in the morning.", only="faithfulness")
    rows, started = json.load(sys.stdin), time.process_time()
    for row in rows:
        texts = row["question"], row["contexts"], row["answer"]
        guard.check(*texts, history=row["history"], only="faithfulness")
    print((time.process_time() - started) / len(rows))
"""


def seconds(checkout, rows):
    env = os.environ | {"PYTHONPATH": str(checkout)}
    return float(
        subprocess.check_output(
            [sys.executable, "-P", "-c", TIMED], input=json.dumps(rows), env=env, text=True
        )
    )


def main(folder, other, every=4):
    rows = rows_of(folder, "turns")[:: int(every)]
    ours, theirs = seconds(Path(__file__).parents[1], rows), seconds(other, rows)
    print(f"{len(rows)} turns: {ours:.2f} s each, against {theirs:.2f} s. Ratio {ours / theirs:.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
