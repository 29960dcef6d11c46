"""The small words on which a rule's meaning turns, and those on which it does not."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _words("""
    not no never none nor neither nobody nothing nowhere without non hardly rarely seldom
    nicht kein keine keinen keinem keiner nie niemals ohne ne pas jamais aucun aucune sans
    nunca ningún ninguna sin não sem senza niet geen не нет ни без
    不 没 沒 無 无 未 非 勿 禁
""")
# German may negate at the end of the clause.
LATE_NEGATIONS = _words("nicht nie niemals kein keine keinen")
# Japanese negates at the end of the verb.
NEGATIVE_ENDINGS = ("せん", "ない", "なく", "なかっ", "ず")
MODALS = _words("""
    must may might can could shall should will would ought need needs required optional
    muss müssen darf dürfen kann können soll sollen doit doivent peut peuvent debe deben puede pueden
""")
LIMITERS = _words("""
    unless except excluding only until more less fewer least most above below before after
    prohibited forbidden nur außer
""")
NEW_CLAUSE = _words("but because although however so while whereas aber sondern mais pero")
CONDITIONS = _words("if when where unless although though while since because as even for whether should to")
# After a comma, these carry a clause on; any other stop word starts a new one.
LINKS = _words("or in at for by on")
_UNITS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen
"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = (
    {word: value for value, word in enumerate(_UNITS.split())}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
)
SPELLED_OUT = {word: str(value) for word, value in NUMBER_WORDS.items()} | {"percent": "%"}
ORDINALS = _words("first second third fourth fifth sixth seventh eighth ninth tenth half twice double")
CONTRACTIONS = {"will": "ll", "are": "re", "have": "ve", "am": "m", "is": "s", "has": "s", "would": "d"}
ARTICLES = _words("a an the")
# A quote may gain or lose one of these.
FILLERS = ARTICLES | _words("that also please")
STOP_WORDS = ARTICLES | _words("""
    i me my we us our you your he him his she her it its they them their this that these those there here
    am is are was were be been being do does did have has had having get gets got s ll re ve d m of in on
    at to for from by with as into about up out over and or but if so than then also too very just what
    which who whom whose when where why how any some each such can could may might must shall should will
    would
    der die das ein eine und ist sind von zu im den dem
    le la les un une et est de des du el los las y es en que
""")
