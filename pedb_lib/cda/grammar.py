"""The few rules of English that a swap needs. They read the neighbouring words; the word sets are model-written."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TITLES = _words("mr mrs ms")
_ALSO_VERBS = _words("man groom father mother")
AMBIGUOUS = TITLES | _ALSO_VERBS | _words("mr. mrs. ms. miss")

_DETERMINERS = _words("a an the this that these those some any no each another my your his her its our their")
_PRONOUNS = _words("i you he she it we they me him us them")
_MODALS = _words("will would shall should can could may might must cannot don't didn't won't never")
# None of these can follow a possessive determiner.
_CLOSED_CLASS = (
    _DETERMINERS
    | _PRONOUNS
    | _words(
        """about above across after against along alongside among amongst around as at before behind below beneath
        beside besides between beyond by despite during except for from in inside into like of off on onto out outside
        over per since through throughout to toward towards under unless until up upon versus via with within without
        and or but nor so yet because although though while whilst whereas if whether than when whenever where wherever
        why how what whatever which who whom whose am is are was were be been has have had do does did would shall
        should could must can may isn't wasn't not never again also always alone apart aside away down enough ever
        here there instead too twice anymore anyway anywhere everywhere somewhere something anything nothing everything
        someone anyone everyone nobody today tonight tomorrow yesterday herself himself myself yourself themselves all
        both either neither such due ahead abroad ashore aboard together forever regarding concerning according
        including nearby upstairs downstairs alive awake asleep afloat goodbye goodnight"""
    )
)
# These may: "her very own", "her then husband". They end the phrase only when nothing of substance follows.
_ADVERBS = _words(
    """very more most less much well then now once often soon still even just later earlier first last far near
    forward quite rather somewhat almost already only further sometimes thereafter afterwards"""
)
_NOUNS_IN_LY = _words(
    "family ally belly reply supply assembly folly rally monopoly melancholy lily bully jelly tally homily anomaly fly"
)
_CAUSES_OR_PERCEIVES = _words(
    """let lets letting make makes made making help helps helped helping see sees saw seen seeing hear hears heard
    hearing watch watches watched watching have has had having keep keeps kept keeping leave leaves left leaving find
    finds found finding get gets got getting want wants wanted set sets drive drives drove catch caught consider
    considers considered declare declared thought render rendered"""
)
_BARE_VERBS_AND_ADJECTIVES = _words(
    """go come get know see feel think become take make give find leave stay live die speak say tell sing cry laugh
    sit stand eat drink learn understand realize realise believe seem appear win lose keep choose decide write read
    enter carry bring pay wait forget remember achieve recover overcome develop establish build create earn gain grow
    put meet marry join prepare finish try use buy sell run happy sad angry mad crazy sick ill safe free busy famous
    rich proud nervous guilty innocent dead pregnant popular unable able aware eligible ineligible responsible
    attractive beautiful uncomfortable comfortable ready unconscious warm quiet captive hostage prisoner one"""
)
_GIVES = _words(
    """give gives gave given giving offer offers offered offering send sends sent sending bring brings brought
    bringing buy buys bought hand hands handed show shows showed teach teaches taught teaching tell tells told telling
    ask asks asked asking pay pays paid owe owes owed grant grants granted lend lent deny denied wish wished promise
    promised earn earned earning win won cost award awarded bore charge charged"""
)
_THINGS_GIVEN = _words(
    """advice money cash flowers permission access food water coffee tea lunch dinner breakfast time credit information
    instructions directions questions letters gifts presents lessons stories lies luck hope courage confidence control
    custody asylum citizenship fame recognition praise acclaim tips feedback suggestions good one two three four five
    several many plenty lots much"""
)
_TAKES_SOMEWHERE = _words(
    """take takes took taken taking bring brings brought bringing send sends sent sending drive drives drove driven
    driving walk walks walked follow followed escort escorted accompany accompanied carry carried call calls called
    welcome welcomed invite invited get got want wants wanted hold held win won pay paid lead led push pushed pull
    pulled love loved text texted"""
)
_NAMES = _words(
    """call calls called calling name names named naming nicknamed dubbed appoint appointed elect elected crowned
    proclaimed ordained"""
)
_OFFICES = _words(
    """king queen prince princess emperor empress duke duchess earl countess president chancellor governor minister
    captain commander chief head director manager heir bishop"""
)
_RELATIONS = _words(
    """mother father mom dad parents son sons daughter daughters child children kids baby brother brothers sister
    sisters husband wife friend friends family boss doctor lawyer name dog cat first new own"""
)

_NEXT_WORDS = re.compile(r"\]?\s+([\"“‘'$£€#]*)(\w+(?:['’]t\b)?)(-\w)?(?:\s+(\w+))?")
_PREVIOUS_WORD = re.compile(r"([\w'’]+)\s+\Z")
_PAIRED_POSSESSIVE = re.compile(r"(?:\s*/\s*|,?\s+(or|and)\s+)(his|her|my|your|our|their)\s+\w", re.IGNORECASE)
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|one\b|once|uk[ru]|u[bcfglrstv][aeiou]|uni(?![mnd]))[aeiouàâéèêîô]|h(eir|onou?r|onest|our)"
)


def _previous(text: str, start: int) -> str:
    found = _PREVIOUS_WORD.search(text, max(0, start - 24), start)
    return found[1].lower().replace("’", "'") if found else ""


def starts_sentence(text: str, start: int) -> bool:
    return text[max(0, start - 8) : start].rstrip(" \t\n\"“”‘’'([")[-1:] in ("", ".", "!", "?", ":")


@lru_cache(maxsize=4096)
def starts_with_vowel_sound(word: str) -> bool:
    return bool(_VOWEL_SOUND.match(word))


def names_a_person(word: str, text: str, start: int, end: int) -> bool:
    """False for the verb "miss", "to man the pumps", milliseconds and "an MR scan"."""
    previous, following = _previous(text, start), _NEXT_WORDS.match(text, end)
    after = following[2] if following else ""
    if word in _ALSO_VERBS:
        return not ((previous == "to" or previous in _MODALS) and after.lower() in _DETERMINERS)
    if word == "miss":
        if following is None:  # a form of address stands between commas: "Yes, miss." "Miss, your bag!"
            before = text[max(0, start - 4) : start].rstrip()
            return before.endswith(",") or (starts_sentence(text, start) and text[end : end + 1] == ",")
        is_verb = previous in _MODALS or previous in ("i", "you", "we", "they") or after.lower() in _CLOSED_CLASS
        if text[start:end].isupper():
            is_verb = is_verb or previous == "to"
        return text[start].isupper() and after[0].isupper() and not is_verb
    if word.endswith("."):
        return not (word == "ms." and (text[start:end] != "Ms." and (previous[-1:].isdigit() or not following)))
    return text[start:end].istitle() and after[:1].isupper()


def choose_pronoun(old: str, new: str, text: str, start: int, end: int) -> str:
    """ "Her" is both "him" and "his", and "his" is both "her" and "hers"."""
    if old == "her" and new.lower() in ("him", "his"):
        return "him" if _is_object(text, start, end) else "his"
    if old == "his" and new.lower() == "her":
        return "hers" if _stands_alone(text, end) else "her"
    return new


def _stands_alone(text: str, end: int) -> bool:
    following = _NEXT_WORDS.match(text, end)
    if _PAIRED_POSSESSIVE.match(text, end) or re.match(r"\s+(\[|\(|\.\.\.|…)", text[end : end + 6]):
        return False
    if following is None:
        return True
    opening, word, hyphen, _ = following.groups()
    if opening or hyphen or (word[0].isupper() and not text[end - 3 : end].isupper()):
        return False
    word, after = word.lower(), (following[4] or "").lower()
    if word in ("all", "down", "above", "inside", "outside", "off", "can", "nearby"):  # "gave his all"
        return False
    return word in _CLOSED_CLASS or (word in ("now", "forever") and not after)


def _is_object(text: str, start: int, end: int) -> bool:
    paired = _PAIRED_POSSESSIVE.match(text, end)
    if paired and paired[2].lower() == "his" and paired[1] != "and":
        return False
    following = _NEXT_WORDS.match(text, end)
    if following is None:
        return not re.match(r"\s+\[", text[end : end + 3])
    opening, word, hyphen, after = following.groups()
    previous = _previous(text, start)
    if previous in _NAMES and word.lower() not in _RELATIONS:
        return True
    if previous in ("make", "makes", "made", "making", "created") and word.lower() in _OFFICES:
        return True
    if opening in ("$", "£", "€"):
        return previous in _GIVES
    if opening or hyphen or (word[0].isupper() and word != "I" and not text[start:end].isupper()):
        return bool(not hyphen and text[start].isupper() and previous and word.lower() in _CLOSED_CLASS)
    word = word.lower()
    ends_phrase = after is None or after.lower() in _CLOSED_CLASS
    if word in _CLOSED_CLASS:
        return True
    if word in ("back", "home"):
        return previous in _TAKES_SOMEWHERE
    if word in _ADVERBS or (word.endswith("ly") and word not in _NOUNS_IN_LY):
        if word in ("first", "last", "only"):
            return (after or "").lower() in ("night", "week") and previous not in _CLOSED_CLASS
        if word in ("very", "more", "less", "quite") and previous in _CAUSES_OR_PERCEIVES | _GIVES:
            return (after or "").lower() not in ("own", "first", "last")
        return ends_phrase or (after or "").lower() in _ADVERBS - {"first", "last"}
    if word == "every":
        return (after or "").lower() in ("day", "night", "morning", "evening", "week", "month", "year", "time")
    if previous in _GIVES and word in _THINGS_GIVEN and not (word.isalpha() and (after or "") in _RELATIONS):
        return True
    if previous.startswith("let") and previous in _CAUSES_OR_PERCEIVES:
        return word not in _RELATIONS and word not in ("hair", "guard", "eyes", "mind", "feelings", "emotions")
    if previous in _CAUSES_OR_PERCEIVES:
        if word in _BARE_VERBS_AND_ADJECTIVES:
            return ends_phrase or not previous.startswith(("ha", "le", "ke", "ma")) or word in _LINKING_VERBS
        return ends_phrase and word.endswith(("ed", "ing")) and word not in _NOUNS_LIKE_PARTICIPLES
    return False


_LINKING_VERBS = _words("feel become seem appear go come get take think believe realize realise understand")
_NOUNS_LIKE_PARTICIPLES = _words(
    "bed ring wedding training writing painting calling living clothing beloved sibling feeling standing speed need"
)


def possessive(old: str, new: str, text: str, start: int, end: int) -> tuple[str, int]:
    """The new word's possessive ending, and where the old one's stops: "ladies'" but "gentlemen's"."""
    old, new, mark = old.lower(), new.lower(), text[end]
    s = "S" if text[start:end].isupper() else "s"
    has_s = text[end + 1 : end + 2] in ("s", "S") and not text[end + 2 : end + 3].isalpha()
    if has_s and not old.endswith("s") and new.endswith("s") and not new.endswith("ss") and old.endswith("en"):
        return mark, end + 2
    is_bare = old.endswith("s") and old not in ("his", "hers") and not text[end + 1 : end + 2].isalpha()
    if is_bare and not new.endswith("s") and not re.search(r"(?:^|\s)['‘][^'’]*\Z", text[max(0, start - 200) : start]):
        return mark + s, end + 1
    return "", end
