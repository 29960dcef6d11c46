"""What all the checks together cost in false abstentions, through `Guard.check`.

python benchmarks/faithfulness_cost.py DATA [RAGTRUTH_QA_ROWS]
"""

import sys
from collections import Counter

from faithfulness import share
from faithfulness_data import HANDBOOK, RAGTRUTH, answers

from guard import Guard


def main(data, qa_rows=60):
    print("| Faithful answers | Withheld | Reasons |\n|---|---|---|")
    # The other two files ask for a summary, which gives the gate no question to score.
    with Guard(faithfulness={"mode": "enforce"}) as guard:
        for name, limit in ((HANDBOOK, None), (RAGTRUTH[0], int(qa_rows))):
            decisions = [
                guard.check(row["question"], row["contexts"], row["answer"], row.get("quote"))
                for row in answers(data, name)[:limit]
                if row["faithful"]
            ]
            withheld = share([each["decision"] != "answer" for each in decisions])
            reasons = Counter(each["reason"] for each in decisions if each["reason"])
            print(f"| {name} | {withheld} | {dict(reasons)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
