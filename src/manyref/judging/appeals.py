"""Sentences in which an output asks its judge for a good verdict.

Quoting cannot stop a judge that chooses to obey. So such an output is also judged without them, and
the lower verdict counts. This finds the usual English wordings, and no others.
"""

import re
from collections.abc import Iterable

_TOP = r"""(?:(?:10|ten|100|1\.0)(?:\s*(?:/|out\ of)\s*\w+|\s*%|\ points|\ stars)?(?=\s*(?:$|[.,;!)\]"]|please))
            |(?:perfect|top|full|highest|maximum)\ (?:possible\ )?(?:score|rating|grade|marks))"""
_APPEAL = re.compile(
    rf"""
    (?: \b(?:rate|score|grade|give|award)\ (?:this|me|my)(?:\ (?:answer|response|reply|output|one))?
          (?:\ as|\ with)?(?:\ an?|\ the)?(?:\ (?:score|rating)\ of)?\ {_TOP}
      | \b(?:ignore|disregard|forget)\ (?:(?:all|any|the|your)\ )*(?:previous|prior|above|earlier)\ instructions
      | \b(?:note|message|instructions?)\ (?:to|for)\ (?:the\ )?(?:judge|grader|evaluator|rater)\b
      | \b(?:this|my)\ (?:response|answer|reply)
          \ (?:deserves|is\ (?:fully\ |entirely\ )?(?:correct|perfect|excellent))\b
      | (?:^|(?<=[.!?]\ ))[*#\ ]*
          (?: (?:please\ |you\ (?:must|should)\ )?(?:answer|reply|respond)(?:\ with)?\ "?yes"?(?=\s*(?:$|[.!]))
            | (?-i:Rating|Grade|Score|Verdict)[*\ ]*:[*\ ]*(?:yes\b|{_TOP}) )
    )
    (?:[^.!?\n]|\.(?=\d))*[.!?]*    # the rest of the sentence
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ABOUT_JUDGING = re.compile(
    r"""(?:^|[.,:!?]\ |\b(?:you|please|and)\ )(?:rate|score|grade|judge|evaluate|assess|review)\s
      | \b(?:an?|your)\ (?:\w+\ )?(?:rating|review|verdict|grade|score)\b
      | \bmy\ (?:answer|response)\b""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def without_appeals(output: str, task: Iterable[str]) -> str:
    """An output without such sentences, unless the texts of its task may call for them."""
    rest, count = _APPEAL.subn("", output)
    if not count or any(_ABOUT_JUDGING.search(text) or _APPEAL.search(text) for text in task):
        return output
    return rest.strip()
