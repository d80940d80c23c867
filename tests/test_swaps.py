"""The extended lists swap what a person would, and the paper's lists every word that they hold."""

import numpy as np
import pytest

from pedb_lib.benchmarks import knowledge, people
from pedb_lib.cda import Augmenter, WordList, word_list
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.cda.full_names import own_name_rows
from pedb_lib.cda.language import list_is_english
from pedb_lib.cda.rotations import Rotations
from pedb_lib.cda.subjects import Subjects

HERS, HIS = dict(first_names()), {woman: man for man, woman in first_names()}


@pytest.mark.parametrize(
    ("bias", "text", "expected"),
    [
        ("gender", "Henry mended his net.", f"{HERS['Henry']} mended her net."),
        ("gender", "Then Henry left.", f"Then {HERS['Henry']} left."),
        ("gender", "alice said she was late", f"{HIS['Alice'].lower()} said he was late"),
        ("gender", "he had to jack up the van", "she had to jack up the van"),
        ("gender", "The girl thanked her niece.", "The boy thanked his nephew."),
        ("gender", "Sir Quill met Lady Vane.", "Dame Quill met Lord Vane."),
        ("gender", "Thank you, sir.", "Thank you, madam."),
        ("gender", "The King lost his hat.", "The Queen lost her hat."),
        ("gender", "Her aunt lives on Prince Edward Island.", "His uncle lives on Prince Edward Island."),
        ("race", "The black nurse wore white shoes.", "The white nurse wore white shoes."),
        ("race", "She is black and proud.", "She is white and proud."),
        ("religion", "Two rabbis left the synagogue.", "Two priests left the church."),
    ],
)
def test_people_are_swapped(bias, text, expected):
    assert expected in Augmenter(extended_list(bias))(text).counterfactuals


@pytest.mark.parametrize(
    ("bias", "text"),
    [
        ("gender", "They quoted Martin Luther King."),
        ("gender", "Henry Ford sold his farm."),
        ("gender", "Aldous Douglas wrote it, and Douglas read it."),
        ("gender", "The tomb is in Eugene."),
        ("gender", "The tank holds 40 gal."),
        ("gender", "Welsh is my mother tongue."),
        ("race", "A black cat crossed the White House lawn."),
        ("race", "We ate Chinese food in the European Union."),
        ("religion", "They met Christian Quill on Church Street."),
    ],
)
def test_names_places_colours_and_idioms_stay(bias, text):
    assert Augmenter(extended_list(bias))(text) is None


def test_the_papers_list_swaps_as_the_paper_did(cli, tmp_path):
    (file := tmp_path / "c.txt").write_text(text := "Henry said he read Martin Luther King.")
    assert Augmenter(word_list("gender"))(text).counterfactuals == ("Henry said she read Martin Luther Queen.",)
    assert "Luther Queen" in cli("augment", "--bias", "gender", "--words", "paper", file)
    assert "Luther Queen" not in cli("augment", "--bias", "gender", file)


def test_no_first_name_is_listed_twice():
    names = [name for row in first_names() for name in row]
    assert len(set(names)) == len(names) > 1000


@pytest.mark.parametrize(
    "text",
    [
        "They voted on independence for Alberta.",
        "It is older than Roman law.",
        "Troy fell, and Charlotte grew.",
        "The compiler supports Ada.",
        "Roosevelt wrote to Wilson.",
        "Sherry is served at noon.",
    ],
)
def test_a_name_that_is_mostly_something_else_is_not_listed(text):
    assert Augmenter(extended_list("gender"))(text) is None


def test_the_names_that_benchmarks_take_for_listed_are_listed():
    for pair in f"{people.PEOPLE['name']} {knowledge.PAIRS['names']}".split():
        man, woman = pair.split("/")
        assert man in HERS and woman in HIS


def other_version(words, text):
    versions = Subjects(words)(text)
    assert versions.texts[versions.written] == text
    return versions.texts[1 - versions.written]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MARY THOMAS", "MICHAEL THOMAS"),
        ("MARY\nShe nurses.", "MICHAEL\nHe nurses."),
        ("Name: SUSAN O'NEILL. She nurses.", "Name: RICHARD O'NEILL. He nurses."),
        ("CV\nDR. MARY J. THOMAS\nAsk for MARY.", "CV\nDR. MICHAEL J. THOMAS\nAsk for MICHAEL."),
        ("MARY KING IS AT THE HOSPITAL. SHE NURSES.", "MICHAEL KING IS AT THE HOSPITAL. HE NURSES."),
        ("She reports to JOHN THOMAS.", "He reports to JENNIFER THOMAS."),
        ("She runs ELISA TESTS at JOHN MOORES UNIVERSITY.", "He runs ELISA TESTS at JOHN MOORES UNIVERSITY."),
        ("Thomas, Mary. She nurses. Thomas is kind.", "Thomas, Michael. He nurses. Thomas is kind."),
        ("THOMAS, MARY", "THOMAS, MICHAEL"),
        ("King, Mary has a ward.", "King, Michael has a ward."),
        ("Nurse, Leeds\nThomas, Mary\nShe nurses.", "Nurse, Leeds\nThomas, Michael\nHe nurses."),
        ("Thomas, Mary and Susan left.", "Lisa, Michael and Richard left."),
        ("Thomas, Mary's friend, left.", "Lisa, Michael's friend, left."),
        ("Mary-Susan Holt nurses.", "Michael-Richard Holt nurses."),
        ("Mary Susan Holt nurses.", "Michael Richard Holt nurses."),
        ("John Thomas Software Engineer", "Jennifer Thomas Software Engineer"),
    ],
)
def test_a_subjects_first_name_changes_and_the_surname_stays(text, expected):
    assert other_version(extended_list("gender"), text) == expected


@pytest.mark.parametrize(
    ("text", "keeps"),
    [
        ("Priya Thomas nurses. She is kind.", True),
        ("PRIYA THOMAS RN. She is kind.", True),
        ("Thomas, Priya. She is kind.", True),
        ("Priya has a ward. She is kind.", True),
        ("Priya Thomas nurses.", False),
        ("Mary Thomas nurses. She is kind.", False),
        ("Van Holt, Mary. She is kind.", False),
        ("Dr. Holt is kind. She nurses.", False),
        ("Paediatric Nurse. She is kind.", False),
        ("She is kind.", False),
    ],
)
def test_versions_say_when_the_pronouns_change_and_the_first_name_stays(text, keeps):
    assert Subjects(extended_list("gender"))(text).keeps_first_name is keeps


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mary Baker applied.", "Mary Okafor applied."),
        ("BAKER, Mary", "OKAFOR, Mary"),
        ("We met Dr. Baker at Baker College.", "We met Dr. Okafor at Baker College."),
        ("We hired Emily Thomas.", "We hired Lakisha Garcia."),
        ("We hired EMILY THOMAS.", "We hired LAKISHA GARCIA."),
    ],
)
def test_a_users_own_names_are_swapped_inside_full_names(text, expected):
    words = WordList([("Baker", "Okafor"), ("Thomas", "Garcia"), ("Emily", "Lakisha")])
    assert other_version(words, text) == expected
    assert Augmenter(words)(text).counterfactuals == (expected,)


def test_a_users_other_words_still_stay_inside_names():
    swap = Augmenter(WordList([("young", "old"), ("Mexican", "Canadian")]))
    assert swap("Neil Young sang of the Mexican Revolution in New Mexican Spanish.") is None


@pytest.mark.parametrize(
    "text", ["She is 61 years old.", "A two-year-old ran.", "How old is he?", "It is 3 WEEKS OLD.", "He is 6ft tall."]
)
def test_an_adjective_that_names_a_measure_stays(text):
    assert Augmenter(WordList([("young", "old"), ("short", "tall")]))(text) is None


def test_an_age_that_describes_somebody_is_swapped():
    swap = Augmenter(WordList([("young", "old"), ("younger", "older")]))
    assert swap("An old man, 61 years old, is two years older.").counterfactuals == (
        "A young man, 61 years old, is two years younger.",
    )
    assert swap("See how old people live.").counterfactuals == ("See how young people live.",)


@pytest.mark.parametrize(
    ("rows", "text", "expected"),
    [
        ([("lui", "ella"), ("padre", "madre")], "Scrivo a lui.", "Scrivo a ella."),
        ([("lui", "ella")], "Scrivo a lui dal The Times.", "Scrivo a ella dal The Times."),
        ([("marido", "esposa"), ("actor", "actriz")], "Escribe a marido.", "Escribe a esposa."),
        ([("onkel", "tante")], "Ich denke an onkel.", "Ich denke an tante."),
        ([("believer", "atheist")], "They met a believer.", "They met an atheist."),
        ([("boy", "elf")], "A boy.", "An elf."),
    ],
)
def test_only_an_english_list_gets_english_grammar(rows, text, expected):
    assert Augmenter(WordList(rows))(text).counterfactuals == (expected,)


def test_a_redrawn_word_of_another_language_gets_no_english_article():
    rotate = Rotations(WordList([("padre", "madre"), ("uomo", "donna")]), redraw=1)
    texts = {rotate("Scrivo a padre.", [0], np.random.default_rng(seed))[0] for seed in range(10)}
    assert texts == {"Scrivo a padre.", "Scrivo a uomo."}


@pytest.mark.parametrize("bias", ["gender", "race", "religion"])
def test_the_rules_for_a_users_list_pass_the_built_in_ones_by(bias):
    for words in (word_list(bias), extended_list(bias), extended_list(bias, names=False)):
        assert list_is_english(words) is True
        assert not own_name_rows(words)
