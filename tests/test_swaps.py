"""The extended lists swap what a person would, and the paper's lists every word that they hold."""

import pytest

from pedb_lib.cda import Augmenter, word_list
from pedb_lib.cda.extended import extended_list, first_names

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
        ("gender", "Bertrand Russell wrote it, and Russell read it."),
        ("gender", "The tomb is in Alexandria."),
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
