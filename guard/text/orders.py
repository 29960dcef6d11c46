"""How a system prompt's sentences begin when they address the model, and state nothing."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re

PERSONA = re.compile(
    r"\W*(?:you(?: are|'re| work| represent)|act as|your (?:name|job|role|task|goal) is|the following is a)\b",
    re.I,
)
ORDER = re.compile(
    r"\W*(?:(?:please|always|never|only|just|do not|don't) )*(?:you (?:must|should|will|may|can|help|answer|have)|"
    r"your (?:answers?|responses?|replies|tone)|answer|respond|reply|use|be|keep|cite|say|help|assist|provide|give|"
    r"make|write|speak|follow|avoid|stay|refuse|decline|format|include|base|ask|think|quote|remember|ensure|"
    r"never|always|do not|don't|here (?:is|are)|below|context|today|(?:the )?current (?:date|time)|"
    r"(?:if|when) (?:you|the (?:answer|context|question|documents?|information)|unsure|there is no))\b",
    re.I,
)
