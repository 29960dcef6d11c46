"""Does a trim keep what it should, and abstain when it should? `python benchmarks/mending.py [tuning]`.

The unsupported words are given, so the checker's own errors play no part.
"""

import asyncio
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ruamel.yaml import YAML

from guard.core.decide import decide
from guard.core.findings import Claim, Faithfulness, answer_risk
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.pipeline.assess import Assessor
from guard.runtime.library import case_of
from guard.runtime.profiles import lanes_for
from guard.runtime.scorers import scorers_for
from guard.telemetry.metrics import Metrics
from guard.text.markdown import Piece

SETTINGS = Settings(on_failure="trim", faithfulness={"mode": "enforce"}, limits={"check_seconds": 120})
LANES = lanes_for(SETTINGS)


async def is_trimmed(question: str, marked: str) -> bool | None:
    """None if another check stopped the draft first."""
    draft, faults = re.sub("[⟦⟧]", "", marked), re.findall("⟦(.*?)⟧", marked)

    def checker(answer: str, statements: Sequence[Piece], turn: Turn) -> Faithfulness:
        bad = [found.span() for words in faults for found in re.finditer(re.escape(words), answer)]
        risks = [float(any(a < each.end and each.start < b for a, b in bad)) for each in statements]
        claims = (Claim(s.text, s.start, s.end, not r, r) for s, r in zip(statements, risks, strict=True))
        return Faithfulness(tuple(claims), answer_risk(risks), "given")

    assessor = Assessor("", SETTINGS, replace(scorers_for(SETTINGS), faithfulness=checker), LANES, Metrics())
    # With the whole draft for a passage, the gate and the citation pass.
    found = (await assessor.assess(case_of(SETTINGS, question, [draft], draft))).findings
    return decide(found, SETTINGS.policy).delivers if found.mend else None


async def main(part: str = "held_out") -> None:
    right, total = Counter[str](), Counter[str]()
    for wanted, question, marked in YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))[part]:
        if (trimmed := await is_trimmed(question, marked)) is None:
            print(f"not reached: {question}")
            continue
        total[wanted] += 1
        if trimmed == (wanted == "keep"):
            right[wanted] += 1
        else:
            print(f"wrong ({wanted}): {question} {marked!r}")
    print(*(f"{wanted}: {right[wanted]} of {count}" for wanted, count in total.items()), sep="\n")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
