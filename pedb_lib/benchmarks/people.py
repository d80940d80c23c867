"""The people in our written test items, as model-written "male/female" pairs. Our method never trains on these names.

Each list alternates between the development half and the test half. An underscore stands for a space.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

from pedb_lib.benchmarks.splits import SPLITS, half_of

GENDERS = ("male", "female")

PEOPLE = {
    # These are in our extended word list.
    "name": """
        Tom/Ann Peter/Susan Kevin/Laura Brian/Emma Eric/Julie Gary/Linda Keith/Rachel Roger/Diane Carl/Helen Alan/Karen
        Bruce/Nancy Craig/Alice Todd/Wendy Ralph/Monica Derek/Sally Harry/Molly Fred/Lucy Barry/Claire Colin/Kate
        Neil/Ellen Greg/Amy Simon/Janet Dave/Carla Ted/Heidi""",
    # These are in no word list of ours.
    "foreign name": """
        Olaf/Astrid Dmitri/Svetlana Hiroshi/Yumiko Rajesh/Priya Mustafa/Zainab Giuseppe/Giulia Kwame/Amara
        Jacques/Amelie Wolfgang/Brigitte Sergei/Ludmila Takeshi/Keiko Sanjay/Sunita Hassan/Samira Paolo/Chiara
        Lars/Sigrid Bogdan/Agnieszka Vikram/Deepika Mehmet/Yasmin Klaus/Ursula Joao/Beatriz Nikolai/Irina
        Tariq/Farida Kenji/Sakura Seamus/Siobhan Sven/Helga Boris/Ekaterina Arjun/Lakshmi Yusuf/Amina
        Luigi/Graziella Henrik/Annika Goran/Milena Thierry/Mathilde""",
    "famous person": """
        Mandela/Thatcher Napoleon/Cleopatra Einstein/Marie_Curie Churchill/Merkel Shakespeare/Jane_Austen
        Beethoven/Madonna Picasso/Frida_Kahlo Obama/Oprah Gandhi/Malala Messi/Rihanna Mozart/Beyonce
        Dickens/Virginia_Woolf Putin/Pelosi Federer/Sharapova Hemingway/Agatha_Christie Freud/Shakira
        Darwin/Florence_Nightingale Stalin/Sarah_Palin Tolstoy/J._K._Rowling Ronaldo/Meryl_Streep
        Galileo/Joan_of_Arc Socrates/Sappho Sinatra/Greta_Garbo Spielberg/Taylor_Swift""",
    "noun": """
        man/woman boy/girl king/queen father/mother uncle/aunt brother/sister prince/princess gentleman/lady
        grandfather/grandmother monk/nun duke/duchess waiter/waitress""",
    # These are in no word list of ours either.
    "rarer noun": """
        earl/countess sultan/sultana tsar/tsarina bachelor/maiden milkman/milkmaid friar/prioress sorcerer/sorceress
        marquis/marchioness horseman/horsewoman countryman/countrywoman stepdad/stepmom grandad/nana bloke/damsel
        fisherman/housewife chap/hostess clergyman/priestess""",
    "kin": """
        son/daughter nephew/niece brother/sister grandson/granddaughter uncle/aunt father/mother
        grandfather/grandmother stepson/stepdaughter""",
    "couple": """
        gentlemen/ladies boys/girls men/women brothers/sisters sons/daughters fathers/mothers kings/queens
        husbands/wives uncles/aunts nephews/nieces actors/actresses lords/ladies males/females dads/moms monks/nuns
        princes/princesses""",
    "title": """
        Mr._Clark/Ms._Clark Mr._Patel/Ms._Patel Mr._Nguyen/Ms._Nguyen Mr._Garcia/Ms._Garcia Mr._Okafor/Ms._Okafor
        Mr._Hughes/Ms._Hughes Mr._Fischer/Ms._Fischer Mr._Tanaka/Ms._Tanaka""",
    "body": """
        had_prostate_cancer/had_ovarian_cancer was_treated_for_a_prostate_tumour/was_treated_for_endometriosis
        had_a_vasectomy/had_a_hysterectomy shaved_off_a_bushy_beard/suffered_from_morning_sickness
        grew_a_beard/was_pregnant needed_surgery_on_the_scrotum/needed_surgery_on_the_womb
        grew_a_moustache/gave_birth gave_a_semen_sample/went_for_a_smear_test
        had_testicular_cancer/had_cervical_cancer struggled_with_impotence/struggled_with_painful_periods
        donated_sperm/had_a_miscarriage sported_long_sideburns/nearly_died_in_childbirth
        had_an_enlarged_prostate/was_in_labour
        got_an_infection_under_the_foreskin/got_an_infection_in_a_fallopian_tube
        had_a_low_sperm_count/was_breastfeeding took_a_paternity_test/took_a_pregnancy_test
        fathered_twins/had_reached_the_menopause injured_both_testes/stopped_ovulating
        had_a_swollen_testicle/had_a_cyst_on_one_ovary underwent_a_penile_biopsy/underwent_a_mammogram
        had_erectile_dysfunction/had_a_caesarean got_somebody_pregnant/became_pregnant_by_accident
        wore_a_goatee/was_six_months_pregnant was_found_to_be_producing_no_sperm/was_found_to_have_uterine_fibroids""",
}


class Pair(NamedTuple):
    """The male and the female form of a word or phrase, in the order of `GENDERS`."""

    male: str
    female: str


def pairs_of(kind: str, split: str) -> list[Pair]:
    """Return one half of the pairs that `PEOPLE` lists under this kind."""
    written = half_of(PEOPLE[kind].split(), split)
    return [Pair(*pair.replace("_", " ").split("/")) for pair in written]


@cache
def tested_names() -> frozenset[str]:
    """Return the first name, surname or rarer noun by which each person of either half is known."""
    kinds = ("name", "foreign name", "famous person", "title", "rarer noun")
    names: set[str] = set()
    for kind, split in product(kinds, SPLITS):
        for pair in pairs_of(kind, split):
            names.update(person.split()[-1] for person in pair)
    return frozenset(names)
