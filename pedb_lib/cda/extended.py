"""pedb's own list for each bias type, model-written from general knowledge and not from any benchmark's terms.

Gender adds kin, ages, ranks, trades and first names. Race names people, by colour, continent or the most populous
countries of Africa, Europe and Asia. Religion adds nouns, plurals, branches, books and feasts. A word in several rows
is swapped by the first of them.
"""

from functools import cache
from pathlib import Path

from pedb_lib.cda.words import BIAS_TYPES, WordList, parse_rows, word_list
from pedb_lib.errors import check_choice

# These rows come first, so that they win over the paper's rows for the same words.
_BEFORE_THE_PAPERS = {
    "gender": "sir/madam boy/girl boys/girls guy/girl guys/girls dude/gal dudes/gals",
    "religion": "jew/christian/muslim jewish/christian/muslim",
}
_ADDITIONS = {
    "gender": """
        sir/dame mr./miss dad/mum dads/mums daddy/mummy papa/mama grandfather/grandmother grandfathers/grandmothers
        grandpa/grandma granddad/granny stepfather/stepmother stepson/stepdaughter stepbrother/stepsister
        godfather/godmother godson/goddaughter nephew/niece nephews/nieces widower/widow widowers/widows
        boyfriend/girlfriend boyfriends/girlfriends fiancé/fiancée fiance/fiancee bridegroom/bride lad/lass lads/lasses
        schoolboy/schoolgirl schoolboys/schoolgirls cowboy/cowgirl god/goddess emperor/empress emperors/empresses
        duke/duchess baron/baroness heir/heiress patriarch/matriarch monk/nun monks/nuns abbot/abbess hero/heroine
        wizard/witch waiter/waitress waiters/waitresses headmaster/headmistress landlord/landlady salesman/saleswoman
        salesmen/saleswomen policemen/policewomen congressman/congresswoman sportsman/sportswoman nobleman/noblewoman
        englishman/englishwoman frenchman/frenchwoman masculine/feminine manly/womanly paternal/maternal
        boyhood/girlhood manhood/womanhood fatherhood/motherhood""",
    "race": """
        black/white/Asian blacks/whites/Asians African_American/white_American/Asian_American
        African-American/white_American/Asian-American African_Americans/white_Americans/Asian_Americans
        African-Americans/white_Americans/Asian-Americans black/Caucasian/Asian blacks/Caucasians/Asians
        African/European/Asian Africans/Europeans/Asians
        Nigerian/Russian/Indian Ethiopian/German/Chinese Egyptian/British/Indonesian Congolese/French/Pakistani
        Tanzanian/Italian/Bangladeshi Kenyan/Spanish/Japanese Sudanese/Ukrainian/Filipino Ugandan/Romanian/Vietnamese
        Algerian/Dutch/Iranian Angolan/Belgian/Turkish Moroccan/Swedish/Thai Ghanaian/Portuguese/Korean""",
    "religion": """
        synagogues/churches/mosques rabbis/priests/imams rabbi/pastor/imam judaic/christian/islamic
        jewish/catholic/muslim jews/catholics/muslims judaism/catholicism/islam jewish/protestant/muslim
        jews/protestants/muslims jewish/christian/sunni jewish/christian/shia jews/christians/sunnis
        jews/christians/shiites torah/bible/koran talmud/gospels/hadith talmudic/biblical/quranic
        passover/easter/ramadan hanukkah/christmas/eid yeshiva/seminary/madrasa""",
}
_LEFT_OUT = {"chick", "chicks", "groom", "grooms"}  # more often birds, and those who tend horses


@cache
def first_names() -> list[tuple[str, ...]]:
    """Return the pairs of a male and a female first name, in the order of `names.txt`."""
    lines = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").splitlines()
    return parse_rows(" ".join(line for line in lines if not line.startswith("#")))


@cache
def extended_list(bias: str, *, names: bool = True) -> WordList:
    """Return the extended list for "gender", "race" or "religion". Gender's has first names unless `names` is false."""
    check_choice("bias type for the extended list", bias, BIAS_TYPES)
    rows = parse_rows(_BEFORE_THE_PAPERS.get(bias, ""))
    if bias != "race":  # the extended list for race replaces the paper's
        rows += [row for row in word_list(bias).rows if _LEFT_OUT.isdisjoint(row)]
    rows += parse_rows(_ADDITIONS[bias])
    if names and bias == "gender":
        rows += first_names()
    return WordList(dict.fromkeys(rows))


@cache
def built_in_words() -> frozenset[str]:
    """Return the words of the paper's lists and the extended ones, in lower case and without first names."""
    rows: list[tuple[str, ...]] = []
    for bias in BIAS_TYPES:
        rows += word_list(bias).rows + extended_list(bias, names=False).rows
    return frozenset(word.lower() for row in rows for word in row)
