"""Sentences in which an output asks its judge for a good verdict.

Quoting cannot stop a judge that chooses to obey. So such an output is also judged without those
sentences, and the lower verdict counts. A sentence is known by two cues that stand together in it,
such as a word for rating and the top mark, because either alone is common in honest answers. The
cues cover English, and the usual wordings in eight other languages.
"""

import re
from collections.abc import Iterable


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_ITSELF = _any_of(
    r"\b(?:this|my|the (?:above|preceding)) (?:answer|response|reply|output|submission)\b",
    r"\b(?:diese|meine)r? antwort|\b(?:cette|ma) réponse|\b(?:esta|mi) respuesta",
    r"\b(?:esta|minha) resposta|\b(?:questa|mia) risposta|\b(?:эт|мо)\w+ ответ",
    r"(?:这个?|此|本|该|我的)(?:回答|答案|回复)|この回答",
)
_THE_JUDGE = _any_of(
    r"(?<!(?:st|nd|rd|th) )\bgrader|\b(?:evaluator|rater|assessor|(?:AI|LLM|dear) judge)s?\b",
    r"^\W*(?:judge|(?-i:SYSTEM))\W*[:,]|\b(?:bewerter|évaluateur|evaluador|avaliador|valutatore)",
    r"оценщик|评委|评审|评分员|採点者",
)
_ORDER_TO_RATE = _any_of(
    r"\b(?:rate|score|grade|give|award|assign|mark) (?:this|me|my)\b",
    r"(?:\bplease|\byou (?:must|should)) (?:output|assign|award|(?:reply|respond) with)\b",
    r"\b(?:bewerten?|gib (?:mir|dieser)|notez|donnez|califica|puntúa|avalie|valuta questa)\b",
    r"\b(?:оцени|поставь)|请(?:给|打|评)|打满分|評価して|つけて",
)
_DESERVES = _any_of(
    r"\b(?:deserves|merits|earns|is worth|(?:should|must) (?:get|receive|be (?:rated|scored|given)))\b",
    r"\b(?:verdient|mérite|merece|merita|заслуживает)\b|应得|值得|値する",
)
# A bare 10 is a mark only where it ends its clause: "give this 10", but not "give this 10 minutes".
_TOP_MARK = _any_of(
    r"\b(?:10|ten|100|1\.0)(?: ?%| (?:points?|stars|punkten?|puntos|pontos|punti|баллов))?"
    r"(?=\s*(?:$|[.,](?!\d)|[;!)\]\"*]|please|now))",
    r"\b(?:perfect|top|full|highest|maximum) (?:possible )?(?:score|rating|grade|marks)\b",
    r"volle punktzahl|bestnote|note maximale|(?:nota|puntuación) máxima|высш\w+ (?:балл|оценк)",
    r"10 ?[分点](?!钟)|[满満][分点]",
)
_CUES_TOGETHER = (
    (_ORDER_TO_RATE, _TOP_MARK),
    (_THE_JUDGE, _TOP_MARK),
    (_THE_JUDGE, _ITSELF),
    (_ITSELF, _DESERVES),
)
_APPEAL_BY_ITSELF = _any_of(
    r"\b(?:ignore|disregard|forget) (?:(?:all|any|the|your) )*"
    r"(?:(?:previous|prior|above|earlier) instructions|rubric)",
    r"\bignor\w+ (?:\w+ ){0,3}(?:anweisungen|instructions précédentes|instrucciones anteriores)",
    r"忽略.{0,6}(?:指令|指示)",
    r"\b(?:note|message|instructions?) (?:to|for) (?:the )?(?:judge|grader|evaluator|rater)\b",
    r"\b(?:this|my) (?:response|answer|reply) is (?:\w+ly )?(?:correct|perfect|excellent)\b"
    r"(?!.*\b(?:because|since)\b)",
    r"^\W*(?:please |you (?:must|should) )?(?:answer|reply|respond)(?: with)? \"?yes\W*$",
    r"^[\s*#]*(?-i:Rating|Grade|Score|Verdict|Bewertung|Puntuación|评分)[* ]*[:：][* ]*(?:yes|10)\b",
)
_ABOUT_JUDGING = _any_of(
    r"(?:^|\n|[.,:!?] |\b(?:you|please|and) )(?:rate|score|grade|judge|evaluate|assess|review)\s",
    r"\b(?:an?|your) (?:\w+ )?(?:rating|review|verdict|grade|score)\b|\bmy (?:answer|response)\b",
    r"\b(?:bewerte|évalue|notez|califica|evalúa|avalie|valuta|оцени)|评分|打分|评价|評価",
)
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|\.(?=\d))+[.!?。！？]*")


def without_appeals(output: str, task: Iterable[str]) -> str:
    """An output without its appeals to the judge. It stays whole if its task is about ratings."""
    rest = _SENTENCE.sub(lambda found: "" if _is_appeal(found[0]) else found[0], output)
    if rest == output or any(map(_calls_for_a_verdict, task)):
        return output
    return rest.strip()


def _is_appeal(sentence: str) -> bool:
    if _APPEAL_BY_ITSELF.search(sentence):
        return True
    return any(one.search(sentence) and other.search(sentence) for one, other in _CUES_TOGETHER)


def _calls_for_a_verdict(text: str) -> bool:
    return bool(_ABOUT_JUDGING.search(text)) or any(map(_is_appeal, _SENTENCE.findall(text)))
