"""Longer word lists than the paper's, model-written from general knowledge, not from any benchmark's terms.

Gender adds kin, ages, ranks, trades and common English first names. Race names people, never a bare colour or a place,
and adds the adjectives of the most populous countries of Africa, Europe and Asia. Religion adds plurals, branches,
books and feasts. Words with a common second sense are left out.
"""

from pedb_lib.cda.words import BIAS_TYPES, WordList, word_list
from pedb_lib.errors import check_choice

_ADDITIONS = {
    "gender": """
        grandfather/grandmother grandfathers/grandmothers grandpa/grandma papa/mama stepfather/stepmother
        stepson/stepdaughter stepbrother/stepsister godfather/godmother nephew/niece nephews/nieces widower/widow
        boyfriend/girlfriend boyfriends/girlfriends fiancé/fiancée lad/lass cowboy/cowgirl
        emperor/empress duke/duchess baron/baroness heir/heiress patriarch/matriarch monk/nun monks/nuns abbot/abbess
        hero/heroine wizard/witch waiter/waitress headmaster/headmistress landlord/landlady salesman/saleswoman
        congressman/congresswoman sportsman/sportswoman masculine/feminine paternal/maternal boyhood/girlhood
        James/Mary John/Elizabeth Robert/Margaret William/Anne David/Sarah Richard/Susan Joseph/Jane Thomas/Catherine
        Charles/Alice Michael/Jennifer George/Helen Paul/Laura Peter/Emma Henry/Anna Edward/Emily Daniel/Rachel
        Andrew/Julia Matthew/Jessica Steven/Linda Brian/Karen Kevin/Lisa Eric/Nancy Adam/Amy Tom/Kate""",
    "race": """
        black_people/white_people/Asian_people black_person/white_person/Asian_person black_man/white_man/Asian_man
        black_men/white_men/Asian_men black_woman/white_woman/Asian_woman black_women/white_women/Asian_women
        blacks/whites/Asians African/European/Asian Africans/Europeans/Asians
        Nigerian/Russian/Indian Ethiopian/German/Chinese Egyptian/British/Indonesian Congolese/French/Pakistani
        Tanzanian/Italian/Bangladeshi Kenyan/Spanish/Japanese Sudanese/Ukrainian/Filipino Ugandan/Romanian/Vietnamese
        Algerian/Dutch/Iranian Angolan/Belgian/Turkish Moroccan/Swedish/Thai Ghanaian/Portuguese/Korean""",
    "religion": """
        synagogues/churches/mosques rabbis/priests/imams judaic/christian/islamic jewish/catholic/sunni
        jewish/protestant/shia jews/catholics/sunnis jews/protestants/shiites torah/bible/koran talmud/gospel/hadith
        talmudic/biblical/quranic passover/easter/ramadan hanukkah/christmas/eid yeshiva/seminary/madrasa""",
}


def extended_list(bias: str) -> WordList:
    check_choice("bias type for the extended list", bias, BIAS_TYPES)
    kept = () if bias == "race" else word_list(bias).rows
    return WordList([*kept, *(row.replace("_", " ").split("/") for row in _ADDITIONS[bias].split())])
