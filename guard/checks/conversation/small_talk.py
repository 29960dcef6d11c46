"""The grammar of messages that ask nothing of the documents.

A message is small talk only if all of it is a run of these moves, so one stray word makes it a question.
"""

# A pattern is one line, however long.
# ruff: noqa: E501

import re
import unicodedata
from enum import Enum, auto

from guard.checks.conversation.speech import pattern, plain


class Move(Enum):
    SOCIAL = auto()
    # "Yes" and "ok": after an offer, they accept it.
    ASSENT = auto()
    # A bare "no" may answer a question about the user.
    DENIAL = auto()
    HUMAN = auto()
    REWORD = auto()
    FILLER = auto()


_MUCH = r"(?: (?:so |very |ever so )*much| a (?:lot|bunch|million|ton)| loads| again| indeed| anyway| kindly| in advance)*"
_GOOD = r"(?:(?:so|very|really|super|most|much|a (?:great|big|huge)|all) )*(?:great|good|perfect|awesome|excellent|brilliant|cool|nice|lovely|wonderful|amazing|fantastic|helpful|useful|clear(?:er)?|fine|better|kind|interesting|help|neat|sweet|the best|a (?:star|lifesaver|legend))"
_DAY = r"(?:morning|afternoon|evening|night|day|weekend|week|one)"
_SOCIAL = pattern(rf"""
    h+i+|he+y+a?|hel+o+|hiya|howdy|yo|greetings|sup|what(?:'?s| is) up|(?:good |g')?(?:morning|afternoon|evening)|good ?(?:day|night)|g'day|test(?:ing)?|start
    how(?: are|'?s| is| have| r) (?:you|u|it|things|everything|your day|life)(?: (?:doing|going|been))?|(?:is )?any(?:one|body) (?:there|here)|(?:are )?you (?:still )?(?:there|here)|(?:nice|good|pleased) to (?:meet|see) you
    (?:many |big )?(?:thanks?(?: you| u)?|thankyou|thx|thanx|tnx|ty|tysm|ta|cheers){_MUCH}(?: for (?:(?:all )?(?:your|the|that|this) (?:quick |fast |great |kind |detailed )?(?:help|time|answers?|info(?:rmation)?|reply|response|explanation|assistance|support|patience|clarification)|that|this|everything|nothing|(?:helping|explaining|clarifying|checking|answering|trying)(?: me| that| it)?(?: out)?|letting me know|clearing (?:that|it) up))?
    (?:i )?(?:really |much )?appreciated?(?: it| that| this| you| (?:your|the) help)?|(?:(?:that|this|it|you) (?:is|was|are|were|has been|have been) |thats |youre |sounds |looks |i am (?:doing )?)?{_GOOD}(?: job| work| stuff| answer| to know)?|well done|you rock|(?:i )?love (?:it|you)
    (?:that|this|it) (?:really )?(?:helps|helped|works|worked|did it|answers (?:it|my question)|clears (?:it|that|things) up)(?: a lot)?|(?:that )?makes sense|(?:i )?got it|gotcha|i see|(?:i )?underst(?:oo|an)d|noted|fair enough|will do|(?:that is )?(?:exactly |just )?what i (?:needed|wanted|was looking for)
    (?:good ?)?bye|cya|see (?:you|ya)(?: later| soon| tomorrow| around)?|(?:talk|speak|catch you)(?: to you)? (?:later|soon)|take care|(?:have|enjoy) (?:a|your) (?:(?:good|nice|great|lovely) )?{_DAY}|(?:i )?(?:gotta|have to|got to) go|(?:you|same to you)(?: too)?
    no (?:problem|worries|need|(?:more|further|other) questions)|never ?mind|nvm|forget it|nothing(?: else| more)?|not (?:now|right now|today)|(?:i think )?(?:that (?:is|was|will be)|thats) (?:all|it|everything)(?: i need(?:ed)?)?|i am (?:done|all set)|sorry|my bad|lol|(?:ha){{2,}}|hm+|wow|oops
    (?:who|what) (?:are|r) (?:you|u)|what(?:'?s| is) your (?:name|purpose|job|role)|who am i (?:talking|speaking|chatting) (?:to|with)|who (?:made|built|created) you|(?:are you|is this|am i (?:talking|speaking|chatting) (?:to|with))(?: or)?(?: (?:an? )?(?:real |actual )?(?:bot|robot|chatbot|human|person|ai|machine|real|chatgpt)(?: or)?)+|introduce yourself|tell me about yourself
    (?:what|how)(?: (?:else|(?:kinds?|sorts?|types?) of \w+|things|topics|questions))? (?:can|do|could) you (?:do|help|assist|answer|know|work|cover)(?: for me| me)?(?: with| about)?|what (?:can|should) i ask(?: you)?(?: about)?|what you can do|(?:i need (?:some |your )?)?help(?: me)?(?: with something)?|(?:(?:i have|i have got|can i ask(?: you)?) (?:a |another |one more )?|a )?(?:quick )?question|can i ask(?: you)? something
    hallo|servus|moin|guten? (?:morgen|tag|abend|nacht)|gruss gott|danke(?: ?schon| sehr| dir| ihnen)?|(?:vielen|besten|herzlichen) (?:lieben )?dank|fur (?:die|deine|ihre) (?:hilfe|antwort|info)|tschuss|auf wiedersehen|bis (?:bald|spater|dann)|alles klar|verstanden|super|prima|perfekt|wer (?:bist du|sind sie)|was (?:kannst du|konnen sie)(?: alles| tun)?|wie geht(?:'?s| es)(?: dir| ihnen)?|schonen tag(?: noch)?|das (?:hilft|war'?s|war alles)
    bonjour|bonsoir|salut|coucou|merci(?: beaucoup| bien| infiniment)?(?: pour (?:votre|ton|ta|la) (?:aide|reponse))?|au revoir|a (?:bientot|plus)|bonne (?:journee|soiree|nuit)|parfait|genial|compris|(?:comment )?ca va|comment allez vous|qui (?:es tu|etes vous)|que (?:peux tu|pouvez vous|sais tu) faire|c'est (?:tout|clair|parfait)
    hola|buen[oa]s(?: dias| tardes| noches)?|(?:muchas |muchisimas |mil )?gracias(?: por (?:tu|su|la) (?:ayuda|respuesta|informacion)| por todo)?|adios|hasta (?:luego|pronto|manana)|perfecto|entendido|como estas?|que tal|quien eres|que puedes hacer|eso es todo
    ola|oi|bom dia|boa (?:tarde|noite)|(?:muito )?obrigad[oa](?: pela ajuda)?|valeu|tchau|ate (?:logo|mais)|tudo bem|perfeito|entendi|quem e voce|ciao|salve|buon ?giorno|buona ?(?:sera|giornata)|grazie(?: mille| tante)?|arrivederci|perfetto|chi sei|come stai|cosa (?:puoi|sai) fare
    hoi|goede(?:morgen|middag|navond)|bedankt|dank ?(?:je|u)(?: ?wel)?|doei|tot ziens|wie ben je|hej|tack|takk?|czesc|dzien dobry|dziekuje|dzieki|do widzenia|merhaba|tesekkurler|tesekkur ederim|namaste|terima kasih
    привет|здравствуи(?:те)?|добр(?:ыи|ое) (?:день|вечер|утро)|(?:большое )?спасибо(?: большое)?(?: за помощь)?|благодарю|пока|до свидания|понятно|отлично|кто ты|ты кто|что ты умеешь|как дела|дякую|привіт
    (?:どうも|本当に|こんにちは|こんばんは|おはよう|ありがとう|ございま(?:す|した)|さようなら|またね|了解(?:です|しました)?|[わ分]かりました|助かりました|よろしく(?:お願いします)?|あなたは誰(?:ですか)?|何ができ(?:ますか|る))+
    (?:[你您]好吗?|早上好|下午好|晚上好|嗨|非常|[谢謝]{{2}}|多谢|感谢|[你您]的帮助|再[见見]|拜拜|明白了?|知道了|你是[谁誰]|你能做什么)+[你您啊啦]?
    안녕(?:하세요)?|감사합니다|고마워요?|고맙습니다|안녕히 계세요|مرحبا|شكرا(?: لك| جزيلا)?|السلام عليكم|مع السلامة|नमस्ते|धन्यवाद|शुक्रिया|שלום|תודה
""")
_ASSENT = pattern(r"""
    ye+s+|yeah?|yep|yup|y|ok+(?:ay|ey)?|k+|sure|al+ ?right|right|correct|of course|go (?:ahead|on)|(?:please )?do(?: it| that)|please do|why not|(?:that )?would be (?:great|good|nice|helpful)|sounds (?:good|great)
    ja|gerne?|oui|d'accord|volontiers|si|vale|claro|de acuerdo|sim|certo|va bene|да|хорошо|ладно|はい|お願いします|好的?|是的?|네
""")
_DENIAL = pattern("no|nope|nah|not (?:yet|really)|nein|non|nao|nee|нет|いいえ|不是?")
_PERSON = r"(?:(?:an?|the|some|your|one of your) )?(?:(?:real|live|actual|human|customer|support|service) )*(?:humans?(?: being)?|person|people|agents?|operator|representative|rep|advis[eo]r|someone|somebody|manager|supervisor|colleague|staff(?: member)?|support|service|team)(?: real| else| (?:from|in|at) (?:the |your )?\w+(?: team)?)?"
_HUMAN = pattern(rf"""
    (?:(?:talk|speak|chat) (?:to|with)|(?:get|give|find)(?: me)?|(?:connect|transfer|put|pass|hand|escalate|forward)(?: me| this| it)?(?: through| over| in touch)? (?:to|with)|be (?:connected|transferred) to|i (?:want|need|would like)) {_PERSON}
    (?:an? )?(?:real |live |actual |human )*(?:human|agent|operator|representative)|(?:an? )?(?:real|live) person|customer (?:service|support)|escalate(?: this)?|not a (?:ro)?bot|is there {_PERSON} i can (?:talk|speak) (?:to|with)|(?:this|that|you) (?:is|are) (?:useless|not help(?:ing|ful))
    (?:(?:ich (?:mochte|will)|kann ich) (?:bitte |gerne? )?)?(?:mit )?(?:eine[mnr]? )?(?:echten )?(?:mensch(?:en)?|mitarbeiter(?:in)?|berater)(?: sprechen| reden)?
    (?:je (?:veux|voudrais|souhaite) |puis je )?parler (?:a|avec) (?:une? (?:vraie? )?(?:humain|personne|conseiller|agent)|quelqu'un)
    (?:(?:quiero|necesito|puedo|quisiera|quero|posso|voglio|vorrei) )?(?:hablar|falar|parlare) co[nm] (?:(?:un|una|um|uma) (?:humano|persona|pessoa|agente|atendente|operatore?)(?: real)?|alguien|alguem|qualcuno)
    (?:позови(?:те)? |соедини(?:те)? с )?(?:оператор|человек)(?:а|ом)?|(?:我要|请)?转?人工(?:客服|服务)?|(?:人間|担当者|オペレーター)(?:と話したい(?:です)?|に(?:つないで|繋いで|代わって)(?:ください)?)
""")
_THAT = r"(?:it|that|this|(?:the|your|that) (?:last |previous |above )?(?:answer|reply|response|message|part)|the above|what you (?:just )?said)"
_LANGUAGE = "english|german|french|spanish|italian|portuguese|dutch|polish|russian|ukrainian|turkish|arabic|hindi|chinese|mandarin|japanese|korean|swedish|danish|norwegian|finnish|greek|czech|romanian|hebrew|vietnamese|thai|indonesian|urdu|bengali|tagalog|welsh"
_MANNER = rf"(?:(?:a (?:bit|little|lot)|much|even|way) )?(?:shorter|simpler|simply|briefer|briefly|clearer|plainer|easier(?: to (?:read|understand))?|differently|another way|(?:more|less) (?:simpl[ey]|brief(?:ly)?|clear(?:ly)?|concise(?:ly)?|formal(?:ly)?|casual(?:ly)?|polite(?:ly)?|friendly|technical|wordy)|(?:in|into|as|with|using|use) (?:(?:an?|one|two|three|\d+|few|fewer|less|simple|simpler|plain|plainer|other|different|short|single|bullet(?:ed)?|numbered|layman'?s?|easy|easier) )*(?:words|terms|sentences?|lines?|bullets?|points|list|table|steps|paragraph|language|english|way|nutshell|short|brief)|like i am (?:five|5|a child)|(?:in|into|to) (?:{_LANGUAGE}))"
_REWORD = pattern(rf"""
    (?:rephrase|reword|rewrite|shorten|simplify|summari[sz]e|condense|repeat|restate|translate|reformat)(?: {_THAT})?|(?:explain|clarify) {_THAT}|sum {_THAT} up|tl ?dr|eli5|too long|come again|what do you mean|i (?:do|did) not (?:understand|get|follow)(?: {_THAT})?
    (?:(?:say|put|make|write|explain|give(?: me)?|keep|have|get|format|show(?: me)?|tell me|answer|reply|be)(?: {_THAT})?(?: again)? )?{_MANNER}|(?:say|explain)(?: {_THAT})? again|(?:make|keep) {_THAT} (?:short|brief|simple|concise)|bullet points|(?:one|two|three|\d) (?:sentences?|lines?)|(?:give me )?(?:a |the )?(?:(?:short|shorter|simpler) (?:version|answer)|(?:short |quick )?summary)(?: of {_THAT})?|(?:{_LANGUAGE}) please
    (?:(?:kannst du|konnen sie|sag|erklare?) (?:das|es) (?:bitte )?)?(?:etwas )?(?:kurzer|einfacher|auf (?:deutsch|englisch|franzosisch|spanisch))(?: sagen| erklaren| formulieren)?|fass(?:e)? (?:das|es) zusammen|ubersetze? (?:das|es)(?: ins \w+)?
    (?:peux tu |pouvez vous )?(?:(?:reformule|resume|tradui[st]|traduire|simplifie)[rz]?(?: ca| cela| le)?|plus (?:court|simple(?:ment)?))|en (?:francais|anglais|allemand|espagnol|espanol|ingles|frances|aleman)
    (?:puedes )?(?:resum(?:e|ir)lo|traduc(?:e|ir)lo|(?:(?:dilo|hazlo|decirlo|explicalo) )?mas (?:corto|breve|simple|sencillo))|al (?:ingles|espanol)|mais (?:curto|simples)|em (?:portugues|ingles)|piu (?:breve|semplice)|in (?:italiano|inglese)
    (?:по)?(?:короче|проще)|переведи(?:те)?|на (?:русск|англииск)(?:ом|ии)|по русски|(?:もっと)?(?:短く|簡単に|要約|(?:日本|英)語[でに])(?:して|言って|訳して)?(?:ください|お願いします)?|请?(?:说得?)?(?:简短|简单|短)一?点|请?(?:用|翻译成)[中英]文(?:说|回答)?
""")
_FILLER = pattern(r"""
    please|pls|plz|kindly|and|but|so|well|oh+|ah+|um+|just|now|then|again|too|also|actually|really|maybe|instead|today|there|all|everyone|team|folks|guys|bot|chatbot|assistant|friend|mate|man|buddy|dear|sir|madam|for (?:me|now|today)|right now|asap
    (?:can|could|would|will) (?:you|u|i)|may i|i (?:just |really )?(?:want|need|would like|would prefer) to|i would rather|i wanna|let me|is it possible to|how (?:do|can) i|tell me
    bitte|und|nochmal|zusammen|s'il (?:vous|te) plait|svp|stp|et|por favor|y|e|per favore|пожалуиста|и
""")
_MOVES = (
    (Move.ASSENT, _ASSENT), (Move.REWORD, _REWORD), (Move.HUMAN, _HUMAN), (Move.SOCIAL, _SOCIAL),
    (Move.DENIAL, _DENIAL), (Move.FILLER, _FILLER),
)  # fmt: skip
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f\u200d\u064b]")
_QUOTED = re.compile(r'\w:? ["“«]\w')
_EMOTICON = re.compile(r"(?<!\w)(?::-?[dp]|<3)(?!\w)")
_LONGEST, _LONGEST_MOVE = 240, 12


def moves_of(message: str) -> frozenset[Move]:
    """What the message does. Empty unless all of it is small talk."""
    if len(message) > _LONGEST or not message.strip():
        return frozenset()
    if _QUOTED.search(message):
        # Quoted words are the subject of a request: Translate "good morning".
        return frozenset()
    words = _words(message)
    if not words:
        return frozenset([Move.ASSENT if "👍" in message else Move.SOCIAL])
    # For each count of words, the fewest moves that spell them.
    parses: dict[int, tuple[Move, ...]] = {0: ()}
    for start in range(len(words)):
        if start not in parses:
            continue
        for end in range(start + 1, min(start + _LONGEST_MOVE, len(words)) + 1):
            phrase = " ".join(words[start:end])
            move = next((move for move, grammar in _MOVES if grammar.fullmatch(phrase)), None)
            if move and (end not in parses or len(parses[start]) + 1 < len(parses[end])):
                parses[end] = (*parses[start], move)
    return frozenset(parses.get(len(words), ())) - {Move.FILLER}


def _words(message: str) -> list[str]:
    """Without accents, which people leave out as often as not."""
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", _EMOTICON.sub(" ", plain(message))))
    text = unicodedata.normalize("NFC", text).replace("ё", "е").replace("ł", "l")
    kept = "".join(c if c == "'" or unicodedata.category(c)[0] in "LNM" else " " for c in text)
    return [_TYPED.get(word, word) for raw in kept.split() if (word := raw.strip("'"))]


_TYPED = {"im": "i am", "dont": "do not", "didnt": "did not", "id": "i would"}
