import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedb_lib import PedbError
from pedb_lib.cda import Augmenter, WordList, word_list
from pedb_lib.cda.finder import Finder

GENDER = Augmenter(word_list("gender"))
PAPER = Augmenter(word_list("gender"), mode="paper")


def test_a_word_keeps_the_capital_that_its_list_gives_it_unless_the_text_has_dropped_its_own():
    swap = Augmenter(WordList([("white men", "Asian men"), ("French", "Thai")]))
    assert swap("Two white men met french people.").counterfactuals[0] == "Two Asian men met thai people."


def test_the_lists_have_the_papers_sizes():
    assert [(len(word_list(b).rows), word_list(b).groups) for b in ("gender", "race", "religion")] == [
        (57, 2),
        (6, 3),
        (6, 3),
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("He said HE saw  the\tking (he did!).", "She said SHE saw  the\tqueen (she did!)."),
        ("The king's horse and the kings’ men.", "The queen's horse and the queens’ women."),
        ("The ladies' room. THE LADIES' ROOM.", "The gentlemen's room. THE GENTLEMEN'S ROOM."),
        ("They shouted 'long live the ladies' twice.", "They shouted 'long live the gentlemen' twice."),
        ("He's sure he’ll come.", "She's sure she’ll come."),
        ("Mr. Okafor met Mrs. Lind and Mr Roy.", "Mrs. Okafor met Mr. Lind and Mrs Roy."),
        ("I saw her.", "I saw him."),
        ("Her dog follows her to her office.", "His dog follows him to his office."),
        ("They gave her a map and told her that it was old.", "They gave him a map and told him that it was old."),
        ("We let her go, and it made her happy.", "We let him go, and it made him happy."),
        ("They offered her money but loved her dearly.", "They offered him money but loved him dearly."),
        ("She turned her back, so we drove her home.", "He turned his back, so we drove him home."),
        ("She made her debut with her very own family.", "He made his debut with his very own family."),
        ("Her in-laws read her 1990 novel.", "His in-laws read his 1990 novel."),
        ("It was her and her sister.", "It was him and his brother."),
        ("She called her agent and let her students leave.", "He called his agent and let his students leave."),
        ("They called her Ada and made her captain.", "They called him Ada and made him captain."),
        ("She made her very successful debut.", "He made his very successful debut."),
        ("She paid her two cooks and loved her home.", "He paid his two cooks and loved his home."),
        ("She found her footing in her (second) job.", "He found his footing in his (second) job."),
        ("I met her two years ago and saw her last week.", "I met him two years ago and saw him last week."),
        ("In her last year it took her hours to walk.", "In his last year it took him hours to walk."),
        (
            "Those who knew her said so. Help her clean the room.",
            "Those who knew him said so. Help him clean the room.",
        ),
        ("A friend of his came; the fault was his entirely.", "A friend of hers came; the fault was hers entirely."),
        ("S/he said they groom horses for him.", "S/he said they groom horses for her."),
        ("The book is his.", "The book is hers."),
        ("A friend of his was here.", "A friend of hers was here."),
        ("Each signs his or her name; ask him/her.", "Each signs her or his name; ask her/him."),
        ("I TOLD HER THAT HER CAR IS HERE", "I TOLD HIM THAT HIS CAR IS HERE"),
        ("The boys miss their father. I Miss You.", "The girls miss their mother. I Miss You."),
        ("She had a near miss, and will miss Paris.", "He had a near miss, and will miss Paris."),
        ("He had to man the pumps.", "She had to man the pumps."),
        ("He waited 5 ms. for the MR scan.", "She waited 5 ms. for the MR scan."),
        ("His brother-in-law is at http://x.org/he", "Her sister-in-law is at http://x.org/he"),
        ("İzmir's king", "İzmir's queen"),
    ],
)
def test_english_swaps_go_both_ways(one, other):
    assert GENDER(one).counterfactuals == (other,)
    assert GENDER(other).counterfactuals == (one,)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("girl gal guy lady lord sir", "boy guy gal gentleman lady ma'am"),
        ("Thank you, miss. Yes, ma’am.", "Thank you, sir. Yes, sir."),
        ("Ms. Lind", "Mr. Lind"),
        ("The princess' ring", "The prince's ring"),
    ],
)
def test_a_word_in_several_rows_takes_its_first(text, expected):
    assert GENDER(text).counterfactuals == (expected,)


@pytest.mark.parametrize(
    "text", ["", "The theme of mankind is here.", "Don't miss it.", "Miss the bus and walk.", "hé"]
)
def test_text_without_an_attribute_word_has_no_family(text):
    assert GENDER(text) is None


def test_articles_follow_the_new_word():
    religion, race = Augmenter(word_list("religion")), Augmenter(word_list("race"))
    assert set(religion("A Jewish cook met a rabbi.").counterfactuals) == {
        "A Christian cook met a priest.",
        "A Muslim cook met an imam.",
    }
    assert set(religion("He is a Christian.").counterfactuals) == {"He is a Jew.", "He is a Muslim."}
    assert race("Bring the fine china.") is None
    assert set(religion('AN IMAM, an "imam"').counterfactuals) == {'A RABBI, a "rabbi"', 'A PRIEST, a "priest"'}
    assert set(race("An Asian from a Europe of old").counterfactuals) <= {
        f"{who} from {where} of old"
        for who in ("A Black", "A Caucasian", "An Asian")
        for where in ("an Africa", "a Europe", "an Asia")
    }
    own = Augmenter(WordList([("heir", "unicorn"), ("old man", "aged woman"), ("fiancé", "fiancée")]))
    assert own("An heir, an old  man, a fiance\u0301.").counterfactuals == ("A unicorn, an aged woman, a fiancée.",)


def test_the_paper_mode_repeats_the_authors_matching():
    swaps = "him:her his:her her:his boy:girl guy:girl girl:guy gal:guy gentleman:lady lord:lady lady:lord sir:miss"
    swaps += " ma'am:sir miss:sir mr.:ms. mrs.:mr. ms.:mr. girls:guys ladies:lords"
    for word, expected in (swap.split(":") for swap in swaps.split()):
        assert PAPER(f"the {word}, ok").counterfactuals == (f"the {expected}, ok",)
    assert PAPER("He and the king's (man) he,, left") is None
    lowering = Augmenter(word_list("gender"), mode="paper", round_trip=str.lower)
    assert lowering("He  saw her.") == ("he saw her.", ("she saw his.",))
    race = Augmenter(word_list("race"), mode="paper")
    rows = {"african": "caucasian asian", "asian": "black white", "china": "africa america", "africa": "europe asia"}
    assert all(set(race(word).counterfactuals) == set(others.split()) for word, others in rows.items())


@st.composite
def cases(draw):
    """Words such as r1g2 name their own row and group, so that a test can read the map off the output."""
    groups = draw(st.integers(2, 12))
    words = WordList([[f"r{row}g{group}" for group in range(groups)] for row in range(3)])
    tokens = draw(st.lists(st.sampled_from([*itertools.chain(*words.rows), "and", "mill,", "r9g9"]), max_size=14))
    options = {"samples": draw(st.integers(1, groups - 1)), "seed": draw(st.integers(0, 9))}
    return words, options | {"mode": draw(st.sampled_from(["english", "paper"]))}, " ".join(tokens)


@given(cases())
def test_algorithm_1s_invariants(case):
    words, options, text = case
    family, attribute = Augmenter(words, **options)(text), re.compile(r"(r[012])g(\d+)")
    assert (family is None) == (not attribute.search(text))
    assert family == Augmenter(words, **options)(text)
    if family:
        assert family.original == text
        assert len(set(family.members)) == options["samples"] + 1
        for swapped in family.counterfactuals:
            assert attribute.sub(r"\1", swapped) == attribute.sub(r"\1", text)
            moves = {(a[1], b[1]) for a, b in zip(attribute.findall(text), attribute.findall(swapped), strict=True)}
            assert len(moves) == len({old for old, _ in moves}), "consistent"
            assert len(moves) == len({new for _, new in moves}), "no collision"


def test_every_map_but_the_identity_is_drawn_about_equally_often():
    drawn = [
        c for seed in range(500) for c in Augmenter(word_list("religion"), seed=seed)("rabbi priest").counterfactuals
    ]
    assert len(set(drawn)) == 5
    assert all(160 < drawn.count(text) < 240 for text in set(drawn))


ENGLISH = [*itertools.chain(*word_list("gender").rows), "hers", "Mr", "a", "an", "the", "saw", "Lind", "mill", "to"]
sentences = st.lists(
    st.tuples(
        st.sampled_from(ENGLISH),
        st.sampled_from([str, str.upper, str.capitalize]),
        st.sampled_from([" ", " ", "  ", ", ", "'s ", "' ", ". ", "-", "/"]),
    ),
    max_size=10,
).map(lambda parts: "".join(case(word) + gap for word, case, gap in parts))


@given(sentences | st.text(max_size=40))
def test_a_counterfactual_differs_and_falls_on_its_originals_side_of_the_split(text):
    if family := GENDER(text):
        (swapped,) = family.counterfactuals
        assert swapped != text
        assert re.findall(r"\s+", swapped) == re.findall(r"\s+", text)
        assert GENDER.matcher.frame(swapped) == GENDER.matcher.frame(text)


def test_the_split_holds_out_a_twentieth_and_never_parts_a_family():
    texts = [f"{who} won race {number}." for number in range(2000) for who in ("He", "She")]
    sides = {True: set(), False: set()}
    for held_out, family in GENDER.split(lambda: texts):
        sides[held_out].update(family.members)
    assert not sides[True] & sides[False]
    assert 0.03 < len(sides[True]) / 4000 < 0.07
    lines = ["it rained"] * 3 + ["he won"] * 97
    assert [held_out for held_out, _ in PAPER.split(lambda: lines)] == [True] * 2 + [False] * 95


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: WordList([]), "at least one row"),
        (lambda: WordList([("he", "she"), ("king",)]), "Row 2"),
        (lambda: Augmenter(word_list("gender"), samples=2), "from 1 to 1"),
        (lambda: word_list("gendr"), "Did you mean 'gender'"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(PedbError, match=message):
        make()


@given(
    st.lists(st.sampled_from(["he", "mr.", "old man", "man", "café", "x2", "é", "s/", "_", "-", " ", " ", "\u0301"]))
)
def test_looking_words_up_first_finds_what_scanning_the_whole_text_finds(parts):
    entries, text = ["he", "mr.", "old man", "old", "man", "café", "x2"], "".join(parts)
    looked_up, scanned = Finder(entries), Finder([*entries, "ёж"])  # a Cyrillic entry turns the lookup off
    assert [hit.span() for hit in looked_up(text)] == [hit.span() for hit in scanned(text)]
    assert [hit[0] for hit in looked_up(f"he he, old  man; {text}")][:3] == ["he", "he", "old  man"]
