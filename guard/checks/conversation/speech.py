"""What a clause of a reply is doing: stating a fact, owning up to a gap, asking, or being polite.

Whatever is not positively one of the others is a fact, and gets checked.
"""

# A pattern is one line, however long.
# ruff: noqa: E501

import re
from enum import Enum, auto


class Act(Enum):
    FACT = auto()
    GAP = auto()
    QUESTION = auto()
    # Where to ask instead, or what the documents do cover: filler beside a gap, a fact anywhere else.
    POINTER = auto()
    COURTESY = auto()


def pattern(text: str) -> re.Pattern[str]:
    """Lines are alternatives; spaces are literal."""
    return re.compile("|".join(f"(?:{line.strip()})" for line in text.strip().splitlines()))


_SOURCES = (
    r"(?:(?:the|these|those|this|your|my|our|any|provided|given|available|retrieved|supplied|above|employee|of) ){0,4}"
    r"(?:context|documents?|documentation|passages?|sources?|texts?|excerpts?|information|materials?|handbook|"
    r"knowledge base|search results|articles?|snippets?)(?: (?:provided|given|above|available|i have|you (?:provided|shared)))?"
)
_TELL = (
    r"(?:explicitly |directly |specifically |clearly |seem to |appear to )?"
    r"(?:mention|say|state|specify|contain|provide|include|cover|address|give|list|discuss|describe|answer|indicate|"
    r"have|offer|detail|explain|tell|define)"
)
_TOLD = r"(?:mentioned|stated|specified|provided|included|covered|addressed|given|listed|discussed|found|available|present|described|contained)"
_GAP = pattern(rf"""
    \bi (?:really |simply |just )?(?:do not|did not) (?:know|see|find|have (?:\w+ ){{0,4}}(?:information|info|details?|data|answer|context|access|knowledge))
    \b(?:i|we) (?:can not|could not|(?:am|was|are|were) (?:not able|unable) to) (?:\w+ly )?(?:find|answer|determine|locate|say|tell|confirm|see|verify)
    \bi (?:can not|could not|(?:am|was) (?:not able|unable) to) (?:\w+ly )?(?:provide|help|give|assist|offer)
    \bi (?:am not (?:sure|certain|aware)|have no (?:\w+ )?(?:idea|information|details|answer)|found no)
    ^(?:sorry,? )?(?:unable to (?:answer|find|determine)|not (?:found |mentioned )?in {_SOURCES}|unknown$|no answer|no idea|insufficient (?:information|context))
    \b{_SOURCES} (?:\w+ )?(?:do|does|did) not {_TELL}\b
    \b{_SOURCES} (?:says? nothing|(?:is|are) silent|lacks?|(?:contains?|has|have|makes?|provides?|gives?|offers?) no (?:\w+ )?(?:information|mention|details?|answer|reference))
    \b(?:none of|nothing in) {_SOURCES} (?:\w+ )?{_TELL}
    \b(?:is|are|was|were) not (?:\w+ly )?{_TOLD} (?:anywhere )?(?:in|by|within|from) {_SOURCES}
    \b(?:answer|information) is not (?:in {_SOURCES}|available$|provided$)
    \b(?:is|are) not (?:explicitly )?(?:mentioned|specified|stated)$
    ^(?:it|they) (?:do|does) not (?:mention|say|specify|state)\b
    \b(?:there (?:is|are|was) (?:no|not enough|not any|insufficient)|^no|^not enough) (?:\w+ )?(?:information|mention|details|indication)\b(?! (?:is|are|will be|may be) (?!available|provided|given|found))
    \b(?:can not be|not possible to|impossible to) (?:answer|determine|say|tell)(?:e?d)?\b(?!.*\b(?:without|until|before|unless) (?!more|further|additional))
    \b(?:not answerable|unanswerable)\b|^n/a$|^not (?:mentioned|specified|stated|provided|found)$|^i can only (?:answer|help|assist)
    \b{_SOURCES} (?:is|are) (?:not (?:relevant|related|enough|sufficient)|irrelevant|unrelated|insufficient)(?:$| to (?:answer|determine|say|(?:your|the|this) (?:question|query)))
    \b(?:unclear|not clear) from {_SOURCES}
    \b(?:outside|beyond) (?:of )?(?:the scope of {_SOURCES}|my (?:knowledge|scope))
    \bich weiss (?:es |das )?(?:leider )?nicht|\bkeine (?:informationen|angaben) (?:dazu|darüber|über|zu)\b|\bkann ich (?:leider )?nicht beantworten
    \bje ne (?:sais|trouve) pas|\bje n'ai pas (?:trouvé|d'information|cette information)|\bje ne peux pas répondre
    \bno (?:lo )?sé\b|\bno (?:tengo|encuentro|hay) (?:esa |suficiente )?información|\bno puedo responder|\bnão sei\b|\bnon lo so\b|\bне знаю
    わかりません|分かりません|記載(?:されて|が|は)(?:い|あり)ません|お答えできません|我不知道|无法回答|没有(?:相关)?(?:信息|提到)
""")
_POINTER = pattern(rf"""
    ^(?:for [^,]{{1,60}}, |if [^,]{{1,80}}, )?(?:please |you (?:may|might|could|can|should|will|would)(?: want| need| wish| have)?(?: to)? |i (?:would )?(?:recommend|suggest) (?:you )?|it (?:is|would be|may be|might be) best to )?(?:contact|reach|ask|check|consult|refer|try|speak|talk)(?:ing)?\b\D*$
    ^(?:{_SOURCES}|it|they) (?:only |mainly |instead )?(?:discuss|cover|talk|focus|describe|deal|(?:is|are) (?:only )?about|(?<=only )mention|mentions? only)\D*$
""")
_OPENER = re.compile(
    # The first alternative that fits wins, so "great question" stands before "great".
    r"(?:(?:that is an? |what an? )?(?:great|good|excellent) question|"
    r"(?:hi|hello|hey|greetings|good (?:morning|afternoon|evening|day))(?: there| again| \w+(?=[,!.]|$))?|sure(?: thing)?|"
    r"of course|certainly|absolutely|ok(?:ay)?|alright|all right|great|got it|understood|no problem|no worries|any ?time|"
    r"my pleasure|you are (?:very |most |so )?welcome(?! to)|welcome(?: back)?(?! to)|thanks?(?: you)?(?: so much| too)?|cheers|(?:good)?bye|"
    r"take care|see you(?: soon| later)?|(?:i am |so )*(?:sorry|afraid)|申し訳(?:ありません|ございません)が?|抱歉|对不起|lo siento|désolée?|i apologi[sz]e|apologies|unfortunately|well|oh|"
    r"congrat(?:ulation)?s(?: on (?:your|the) [\w ]{1,30})?|but|and|however|"
    r"hallo|bitte(?: schön| sehr)?|gern geschehen|gerne?|danke|bonjour|de rien|merci|avec plaisir|hola|de nada|gracias|"
    r"こんにちは|どういたしまして|你好|不客气)(?:[\s,!.:;—–。！、，-]+|$)"
)
_COURTESY = pattern(r"""
    (?:i )?(?:am |would be |was |always )*(?:glad|happy|pleased|delighted|here|ready) (?:to (?:help|assist|hear|be of|have)|i could|(?:that|it|this) (?:helps|helped|was)|you |if ).*
    (?:i )?hope (?:that|this|it|you)\b.*|happy \w+ing
    (?:please |just )?(?:let me know|feel free to (?:ask|reach|contact|let|come|get)|do not hesitate|ask (?:me|away)).*
    if (?:you (?:have|need|would like|want)|there is|anything).*(?:let me know|feel free|just ask|ask away|hesitate|here to help|i am here|happy to help).*
    (?:have an? (?:great|good|nice|lovely|wonderful|safe|pleasant|fantastic|excellent)|enjoy (?:your|the)|good luck|best of luck|best wishes|best regards|nice to meet|good to (?:see|hear))\b[\w ,]{0,40}
    for (?:asking|reaching|getting|letting|contacting|waiting)\b[\w ]{0,40}|for (?:your|the|that|any)(?: \w+){0,2}|to hear (?:that|about|you)[\w ]{0,40}|about that
    i am (?:doing )?(?:fine|well|good|great)\b[\w ,]{0,40}|i understand\b[\w ]{0,50}
    (?:i am|my name is|this is) (?:\w+, )?(?:an?|the|your|\w+'s) (?:[\w'-]+ ){0,4}(?:assistant|bot|chatbot|ai|model|helper)\b(?:.{0,5}(?:here to|i can|and|for|ready to) .*)?
    i (?:can|will|could|am here to) (?:help|assist|answer)\b.*|welcome to [\w' ]{1,30}
    (?:let me|i will|i am going to|i can|i am) (?:just |quickly |now )?(?:check|look|search|find|see|connect|transferr?|put you|get you|get some|pass you|hand|escalate|fetch|pull up|try)\w*\b.*
    (?:one|just a|give me a) (?:moment|second|minute)(?:,? (?:please|while|as|i|let me)\b.{0,60})?|(?:please )?(?:hold on|hold|wait|stand by|bear with me)(?:,? (?:please|(?:a|one) (?:moment|second|minute)|while (?:i|we) .{0,60}))*
    (?:someone|an? (?:\w+ )?(?:agent|human|colleague|person|representative)) will be with you\b.*
    i (?:just )?(?:want|would like) to (?:make sure|be sure|check|confirm) (?:that )?i [a-z ]{1,50}
    there are (?:a few |several |many )?(?:different )?(?:types|kinds|options|possibilities)(?: of \w+(?: \w+)?)?
    (?:(?:that|it|this|the answer) )?(?:(?:really |may |might |can |will )?depends?|varies)(?: on (?:a few|your|which|what|whether|how|when|where|the (?:type|kind))\b[^,]{0,60})?
""")
# Questions that have no question mark.
_REQUEST = pattern(r"""
    (?:(?:to|before|so) [^,]{1,50}, )?(?:please |first,? )?(?:clarify|tell me|specify|rephrase|(?:provide|give me|share) (?:more|your (?:\w+ )?(?:number|id|name))|let me know (?:wh\w+|your|if you (?:are|mean|work)))\b.*
    (?:(?:to|before|so) [^,]{1,50}, )?i (?:just |first |will |would )?need (?:to know|(?:a bit |a little |some |a few )?more (?:detail|information|context)).*
    i did not (?:quite )?(?:catch|get|understand|follow)(?: that| you| your (?:question|message))?
    i (?:am not (?:quite |entirely )?sure|do not (?:quite )?(?:know|understand)) (?:i understand.*|your question|(?:what|which|whether|if)(?: \w+){0,3} you (?:mean|are (?:asking|referring)).*)
""")
# A clause with a subject of its own, hung on a courtesy: "Happy to help, and refunds are free."
TUCKED_FACT = re.compile(
    r"(?:[,:—–] ?|\b(?:and|as|because|since|that) )"
    r"(?:(?!(?:i|you|that|this|it|there|if|wh\w+|how|anything|something|everything)\b)[\w'-]+ ){1,4}"
    r"(?:is|are|was|were|has|must|will|costs?|takes?|gets?|opens?|closes?|expires?)\b"
    r"|, (?:which|who) (?:is|are|was|has|costs?|takes?)\b|, the \w+est\b"
)
# Before the words of a refusal, these make them a rule's condition or someone else's speech.
_NOT_OWN_WORDS = re.compile(r"^(?:if|when|where|unless)\b[^,]*$|\w,? [\"“]$")
_PREAMBLE = re.compile(
    r"(?:based on [^,]{1,50}, )?here (?:is|are)\b.*:|(?:sources?|references?)(?::.{0,80})?"
)
_ASKS = re.compile(
    r"[¿]|(?:if so, |just to \w+, |to \w+, )?(?:what|which|who|whom|whose|when|where|why|how|do|does|did|is|are|was|were|can|could|"
    r"would|will|shall|should|may|have|has|any\w*|need|want|for which|in which)\b(?! you (?:know|aware|realise|realize) (?!wh|how|if|your|the ))"
)
_CONTRACTIONS = (
    ("can't", "can not"), ("cannot", "can not"), ("won't", "will not"), ("n't", " not"), ("'m ", " am "),
    ("'re ", " are "), ("'ll ", " will "), ("'d ", " would "), ("'ve ", " have "),
    ("there's", "there is"), ("here's", "here is"), ("that's", "that is"), ("it's", "it is"),
)  # fmt: skip
# No courtesy runs this long, and the patterns' cost stays bounded.
_LONGEST = 400


def plain(text: str) -> str:
    """Lower case, without emphasis or contractions."""
    text = " ".join(re.sub(r"[*_`]", "", text).replace("’", "'").casefold().split())
    for short, full in _CONTRACTIONS:
        text = text.replace(short, full)
    return text


def bare(clause: str) -> str:
    """Plain, and without the "Sure," or "Hello!" before it."""
    text = plain(clause)
    if len(text) > _LONGEST:
        return text
    text = re.sub(r"^[^\w¿]+|\W+$", "", text)
    while opener := _OPENER.match(text):
        text = text[opener.end() :]
    return text


def act_of(clause: str) -> Act:
    text = plain(clause)
    if len(text) > _LONGEST:
        return Act.FACT
    asks, introduces = bool(re.search(r"[?？]\W*$", text)), text.endswith(":")
    text = bare(clause)
    if not text or _PREAMBLE.fullmatch(text + ":" * introduces):
        return Act.COURTESY
    has_figure = any(character.isdigit() for character in text)
    if not has_figure and _REQUEST.fullmatch(text) and not TUCKED_FACT.search(text):
        return Act.QUESTION
    if gap := _GAP.search(text):
        return Act.GAP if _is_only_gap(text, gap.start()) else Act.FACT
    asks = asks or bool(introduces and _ASKS.match(text) and re.search(r"\b(?:do|are|would) you\b", text))
    if (
        asks
        and (_ASKS.match(text) or not has_figure)
        and not re.match(r"did you know|.*, (?:right|ok(?:ay)?)$", text)
    ):
        return Act.QUESTION
    if not has_figure and _COURTESY.fullmatch(text) and not TUCKED_FACT.search(text):
        return Act.COURTESY
    return Act.POINTER if _POINTER.search(text) else Act.FACT


def _is_only_gap(text: str, start: int) -> bool:
    earlier, joint, _ = text[:start].rpartition(", and ")
    return not (_NOT_OWN_WORDS.search(text[:start]) or (joint and act_of(earlier) is Act.FACT))
