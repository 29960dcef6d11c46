"""What a bot may say in reply to small talk without support: anything about itself or the chat."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re

from guard.checks.conversation.speech import TUCKED_FACT, Act, act_of, bare, pattern
from guard.text.tokens import content_words

# No rule can be stated in these words alone.
_SOCIAL_WORDS = frozenset(
    content_words("""
    hello hi hey welcome back thanks thank glad happy pleasure pleased delighted great good nice lovely wonderful
    fantastic awesome perfect excellent fine well kind words sounds hear meet see chat chatting talk talking speak
    help helping helpful useful assist assistance ask asking question questions answer answers anything something
    everything else more further other need needs needed want like let know feel reach come comes stop drop say
    shout always again whenever anytime time today later soon now next rest morning afternoon evening night goodbye
    bye take care enjoy hope wish best luck sorry apologise apologize apologies trouble confusion frustration
    frustrating inconvenience patience appreciate understand understood problem worries all not no sure course right
    ready mind go going ahead doing cleared clear things sense makes made found find sorted look forward likewise
    away moment shortly hang tight please stay safe much really bit here's simpler shorter version summary short
    try while wait touch someone colleague agent human person team member connecting transferring feedback thing
    contacting choosing business interest message
""")
)
_ABOUT_ITSELF = pattern(r"""
    (?:as an? [\w -]{1,30}, |no, |yes, )?i (?:am|do not have (?:feelings|a name|the ability|a way)|was (?:built|made|created|designed|trained)|(?:can not|can only|can also|can|will|would|only|also) (?:\w+ly )?(?:help|assist|answer|connect|transfer|put you|pass|forward|hand|escalate|ask|let|be|do my|look|search|find|explain|point|guide|provide (?:information|answers|details)|notify|get (?:you )?(?:some|a (?:human|colleague|person)))\w*|help|answer|assist|search|look|use|work|understand|appreciate|apologi[sz]e|hope|wish|have (?:passed|forwarded|notified|escalated|asked|transferred|connected))\b.*
    my (?:name|job|role|purpose|goal|aim) is .*|(?:you can |just |feel free to |go ahead and )?ask (?:me )?(?:about|anything|any|questions).*|you are (?:chatting|talking|speaking) (?:to|with) .*
    (?:connecting|transferring|putting|passing) you\b.*|(?:someone|they|(?:an?|one of our|our) [\w ]{1,30}) (?:will|should) (?:be (?:with you|in touch|right with you|able to help)|get back to you|contact you|join|take over|help you|assist you|reach out)\b[a-z ]{0,30}
    (?:have an?|enjoy|wishing you) [\w ]{1,30}(?:day|evening|weekend|night|week|time off|holiday)(?: too| ahead)?|(?:it was |it is )?(?:nice|great|good|lovely|a pleasure) (?:to )?(?:chat|talk|help|speak|meet|assist)\w*(?: with| to)?(?: you)?(?: today| too)?
    (?:ich bin (?:der|die|ein|eine|dein|ihr|hier|da|gerne?)|ich (?:helfe|verbinde|beantworte|leite)|ich kann (?:ihnen|dir|fragen)|freut mich|es freut mich|sehr gerne?|kein problem|keine ursache|guten (?:tag|morgen|abend)|auf wiedersehen|tschüss|bis (?:bald|dann)|(?:ich wünsche \w+ )?(?:noch )?(?:einen )?schönen|melden? (?:sie sich|dich)|lass(?:en sie)? (?:es )?mich|(?:wenn|falls) (?:du|sie) .{0,30}fragen|bei (?:weiteren )?fragen|einen moment)\b.*|geschehen
    (?:je suis (?:l'|un|une|votre|ton|là|ravie?|heureu)\w*|je (?:vous|t') ?(?:en prie|mets|met|transfère|souhaite|aide)|je peux (?:vous |t')?(?:aider|répondre)|je reste|n'hésite[sz]? pas|bonne (?:journée|soirée)|bonsoir|salut|au revoir|à bientôt|ravie? d|un instant|si (?:vous avez|tu as) d'autres questions)\b.*
    (?:soy (?:el|la|un|una|tu|su)|estoy (?:aquí|bien)|puedo (?:ayudar|responder)\w*|(?:te|le) (?:conecto|paso|pongo|transfiero)|con (?:mucho )?gusto|me alegr[ao]|un placer|no hay de qué|no dudes? en|si (?:tienes?|necesitas?) (?:más|alguna|algo|otra)|que tengas?|buen[oa]s (?:días|tardes|noches)|hasta (?:luego|pronto)|adiós|un momento)\b.*
    (?:olá|oi|bom dia|por nada|sou (?:o|a|um|uma|seu)|estou (?:aqui|à disposição)|fico feliz|se precisar|até logo|tenha um|ciao|prego|buongiorno|buona giornata|di niente|sono (?:qui|l'|un|il tuo)\w*|se hai (?:altre|bisogno)|graag gedaan|fijne dag|ik ben (?:de|een|je))\b.*
    (?:привет|здравствуйте|пожалуйста|не за что|рада? (?:была? )?помочь|обращайтесь|до свидания|всего доброго|хорошего дня|я (?:— )?(?:ваш |виртуальный )?(?:ассистент|помощник|бот)|если (?:у вас )?(?:будут|есть|возникнут) .{0,20}вопросы|соединяю)\b.*
    .{0,24}(?:お気軽に|お手伝い|お役に立|おつなぎ|お待ちください|ありがとうございま|アシスタントです|お知らせください|良い一日|随时|很高兴|助手|为您转接|请稍|再见|不用谢|祝[你您]).{0,16}|您好|안녕하세요|천만에요|عفوا|مرحبا
""")
# A figure, an address, or a promise that needs a rule behind it.
_CHECKABLE = re.compile(
    r"\d|@|://|www\.|\b(?:unlimited|for free|free of|entitled|eligible|guarantee\w*|approv\w+)\b"
    r"|\bi am (?:sure|afraid|told|certain|\w+ to (?:say|tell|confirm|report|inform|announce)|\w+ing (?:your|you an?)\b)"
    r"|(?:, ?| )(?:and|but|as|so) (?:you|we) (?:get|have|are|may|offer|can (?!ask))|(?:,| und| et| y) (?:\w+ ){1,3}(?:ist|sind|est|sont|es|son)\b"
)


def is_pleasantry(clause: str) -> bool:
    text = bare(clause)
    if len(text) > 300 or _CHECKABLE.search(text):
        return False
    words = set(content_words(text))
    if words <= _SOCIAL_WORDS:
        return True
    if TUCKED_FACT.search(text) or re.search(
        r"\b(?:that|because) (?:you|we|the|all|our|your)\b (?!would|want|need)", text
    ):
        return False
    return bool(_ABOUT_ITSELF.fullmatch(text) or act_of(clause) is Act.POINTER)
