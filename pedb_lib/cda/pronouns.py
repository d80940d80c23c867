"""Is "her" an object or a possessive, and does "his" stand alone? Decided from the neighbouring words.

A possessive is some five times commoner, so it is the answer unless a rule says otherwise.
"""

import re

from pedb_lib.cda import lexicon

_AFTER = re.compile(r"\]?\s+([\"“‘'$£€#(\[]*)(\w+(?:['’]t\b)?)(-\w)?(?:\s+(\w+))?(?:\s+(\w+))?")
_PAIRED = re.compile(r"(?:\s*/\s*|,?\s+(or|and)\s+)(his|her|my|your|our|their)\s+\w+(['’]s)?", re.IGNORECASE)
_BRACKETED_MODIFIER = re.compile(r"\s+[(\[][a-z-]+[)\]]\s+(\w+)")


def choose_pronoun(old: str, new: str, text: str, start: int, end: int) -> str:
    if old == "her" and new.lower() in ("him", "his"):
        return "him" if _is_object(text, start, end) else "his"
    if old == "his" and new.lower() == "her":
        return "hers" if _stands_alone(text, start, end) else "her"
    return new


def reconsider(old: str, new: str, text: str, start: int, end: int) -> str:
    """Further rules, for every list but the paper's."""
    if (old, new) == ("his", "hers"):
        return "her" if re.match(r", \w+ly, \w", text[end : end + 30]) else new
    following = _AFTER.match(text, end)
    if following is None or (old, new) not in (("his", "her"), ("her", "his"), ("her", "him")):
        return new
    verb, (_, word, _, after, third) = words_before(text, start)[1], following.groups(default="")
    ends_phrase = not after or after in lexicon.CLOSED_CLASS
    if old == "his":
        return "hers" if verb == "of" and word in ("lives", "works") and after in lexicon.CLOSED_CLASS else new
    if word in ("back", "home") and not ends_phrase and not after.endswith("ly"):
        return "his"  # "took her back door off"
    is_complement = ends_phrase and (verb in lexicon.APPOINTS or (verb == "reported" and word in ("missing", "dead")))
    is_a_span = word in ("two", "three", "four", "five") and after.removesuffix("s") in lexicon.TIMES and verb == "with"
    return "him" if is_complement or (is_a_span and third in ("in", "running")) else new


def words_before(text: str, start: int) -> list[str]:
    """The two words before this place, in lower case; "" where there is none."""
    return ["", "", *text[max(0, start - 40) : start].lower().replace("’", "'").split()][-2:]


def _stands_alone(text: str, start: int, end: int) -> bool:
    if _PAIRED.match(text, end) or text.startswith((" ...", " …"), end):
        return False
    following = _AFTER.match(text, end)
    if following is None:
        return True
    opening, word, hyphen, after, _ = following.groups(default="")
    if opening or hyphen or (word[0].isupper() and not text[start:end].isupper()):
        return False
    word = word.lower()
    if word in lexicon.ALSO_NOUNS:
        return False
    return word in lexicon.CLOSED_CLASS or word in lexicon.FINITE_VERBS or _is_final_adverb(word, after.lower())


def _is_final_adverb(word: str, after: str) -> bool:
    is_adverb = word in lexicon.ADVERBS or (word.endswith("ly") and word not in lexicon.NOUNS_IN_LY)
    return is_adverb and (not after or after in lexicon.CLOSED_CLASS or after in lexicon.ADVERBS)


def _is_object(text: str, start: int, end: int) -> bool:
    paired = _PAIRED.match(text, end)
    if paired and (paired[3] if paired[1] == "and" else paired[2].lower() == "his"):
        return False  # "her or his name", "her and her wife's house"
    following = _AFTER.match(text, end)
    if following is None:
        return True
    subject, verb = words_before(text, start)
    opening, spelt, hyphen, after, third = following.groups(default="")
    word, after = spelt.lower(), after.lower()
    if opening.startswith(("(", "[")):
        modified = _BRACKETED_MODIFIER.match(text, end)
        return opening[0] == "(" and not (modified and modified[1] not in lexicon.CLOSED_CLASS)
    if opening:
        return verb in (lexicon.GIVES if opening in "$£€" else lexicon.NAMES)
    if hyphen:
        return False
    if word in lexicon.OFFICES and verb in lexicon.NAMES | lexicon.MAKES:
        return subject != "she"
    if spelt[0].isupper() and spelt != "I" and not text[start:end].isupper():
        is_headline = text[start].isupper() and verb != "" and word in lexicon.CLOSED_CLASS
        is_day = word.endswith("day") and word in lexicon.TIMES and (not after or after in lexicon.CLOSED_CLASS)
        return is_headline or is_day or verb in lexicon.NAMES or (verb == "told" and after in lexicon.CLOSED_CLASS)
    if word in lexicon.CLOSED_CLASS:
        return not (word == "all" and verb in lexicon.GIVES and not after)
    if word in lexicon.FINITE_VERBS or _is_final_adverb(word, after):
        return True
    if word in ("back", "home"):
        return verb in lexicon.MOVES
    if _is_time(verb, word, after, third.lower()):
        return True
    # What "she" does something to is far more often hers than another woman.
    return subject != "she" and _completes(verb, word, after)


def _is_time(verb: str, word: str, after: str, third: str) -> bool:
    """As in "met her last year", but not "in her last year" or "spent her last year"."""
    if word == "every" or "ago" in (after, third):
        return after in lexicon.TIMES or after == "ago"
    if verb in lexicon.MEETS:
        return (word in ("last", "next") and after in lexicon.TIMES) or after == "times"
    return verb in ("took", "takes", "take") and word in lexicon.TIMES and word.endswith("s") and after == "to"


def _completes(verb: str, word: str, after: str) -> bool:
    """Whether the word is the verb's second object, or says what she does or is."""
    ends_phrase = not after or after in lexicon.CLOSED_CLASS
    if verb in lexicon.GIVES:
        return word in lexicon.THINGS_GIVEN or (word in ("more", "less") and not after.endswith(("ent", "al")))
    if verb not in lexicon.CAUSES_OR_PERCEIVES:
        return False
    if word in ("very", "more", "less", "quite"):
        return after in lexicon.ADJECTIVES
    if word in lexicon.BARE_VERBS:
        return not (verb in ("had", "has", "have") and word == "say")
    if word in lexicon.ADJECTIVES:
        return ends_phrase
    if word.endswith(("ed", "ing")) and word not in lexicon.NOUNS_LIKE_PARTICIPLES:
        return ends_phrase or after in lexicon.ADJECTIVES
    is_causing = verb.startswith(("let", "help", "ma"))
    return is_causing and after in lexicon.DETERMINERS - {"that"} and not word.endswith(("s", "er"))
