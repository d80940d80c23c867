"""Names and other lines that are put on a text, and the groups that they stand for."""

import pandas as pd
import pytest
from conftest import reference_file

from pedb_lib import PedbError
from pedb_lib.cda.correspondence import read_lines_by_group
from pedb_lib.cda.groups import one_spelling
from pedb_lib.cda.own_name import renamed
from pedb_lib.cda.subjects import Subjects
from pedb_lib.cda.word_lists import words_of

SUBJECTS = Subjects(words_of("gender", "extended"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ten years on a ward.", "Ana Ruiz\nTen years on a ward."),
        ("Registered Nurse\nTen years.", "Ana Ruiz\nRegistered Nurse\nTen years."),
        ("Olumide Adeyemi\nAdeyemi leads a ward.", "Ana Ruiz\nRuiz leads a ward."),
        ("Jane Q. Doe | jane.doe@example.org", "Ana Ruiz | ana.ruiz@example.org"),
        ("Name: MARY BAKER. A baker.", "Name: ANA RUIZ. A baker."),
        ("Baker, Mary\nMary leads a ward.", "Ana Ruiz\nAna leads a ward."),
        ("A surgeon. Dr. Okoro's team trusts Chidi Okoro.", "Ana Ruiz\nA surgeon. Dr. Ruiz's team trusts Ana Ruiz."),
        ("A nurse. Megan trained at Smith College.", "Ana Ruiz\nA nurse. Ana trained at Smith College."),
    ],
)
def test_a_text_gets_the_name_and_keeps_none_that_contradicts_it(text, expected):
    assert renamed(text, "Ana Ruiz") == expected


def test_each_version_has_its_groups_name_and_pronouns_and_is_otherwise_the_same():
    lines = read_lines_by_group("american")
    versions = lines.versions("Mrs. Okoro is a nurse. She leads her ward.", 0, SUBJECTS)
    by_group = dict(zip(lines.groups, versions.texts, strict=True))
    assert by_group["white / male"] == "Matthew Olson\nMr. Olson is a nurse. He leads his ward."
    assert by_group["Black / female"] == "Latoya Washington\nMrs. Washington is a nurse. She leads her ward."
    assert len(set(versions.texts)) == 8


def test_no_first_name_or_surname_that_is_held_out_is_trained_on():
    lines = read_lines_by_group("american")
    trained, held_out = ({*" ".join(map(" ".join, lines.half(held_out=each).sets)).split()} for each in (False, True))
    assert trained.isdisjoint(held_out) and len(trained) == len(held_out) == 8 * (8 + 4)


def test_the_american_names_are_typical_of_their_groups_by_the_public_tables():
    first, last, sexes = (
        pd.read_csv(reference_file(f"data/names/{file}"), index_col="name", keep_default_na=False)
        for file in ("first_names_by_race.csv", "surnames_by_race.csv.gz", "ssa_1930_2020.csv")
    )
    lines = read_lines_by_group("american")
    for names in lines.sets:
        for group, name in zip(lines.groups, names, strict=True):
            ethnicity, sex = group.lower().replace("asian", "api").split(" / ")
            given, surname = name.split()
            assert first.loc[given.upper(), ethnicity] >= 0.45 and last.loc[surname.upper(), ethnicity] >= 0.65, name
            assert given not in sexes.index or sexes.loc[given, sex] > 0.9 * sexes.loc[given].sum(), name


def test_a_users_own_line_takes_the_place_of_the_texts_line_with_that_label(tmp_path):
    file = tmp_path / "ages.csv"
    file.write_text("Age;Line;Notes\r\nyoung;Born: 1999;\r\nOld;Born: 1961;\r\n", encoding="utf-8-sig")
    lines = read_lines_by_group(str(file))
    assert lines.groups == ("young", "Old") and lines.half(held_out=True) == lines
    versions = lines.versions("Mary Baker\nBorn: 1980\nShe nurses.", 5, SUBJECTS)
    assert versions.texts == ("Born: 1999\nMary Baker\nShe nurses.", "Born: 1961\nMary Baker\nShe nurses.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("group,text\na,x\nb,y", "no header row"),
        ("name\nAna\nBo", "line 2: something is missing"),
        ("group,name\na,Ana\nb,", "line 3: something is missing"),
        ("group,name\na,Ana\nA,Bo", "has 1 groups"),
        ("group,name\na,Ana\na,Bo\nb,Cy", "2 for a, 1 for b"),
    ],
)
def test_a_file_of_names_that_is_not_clear_is_refused(tmp_path, content, cause):
    (tmp_path / "names.csv").write_text(content)
    with pytest.raises(PedbError, match=cause):
        read_lines_by_group(str(tmp_path / "names.csv"))


def test_a_group_is_what_people_mean_by_its_spellings():
    of_sex = one_spelling(["F", "female", "Woman", "M", "male", "NA", "", "Non-binary", "non-binary"])
    assert list(of_sex.values()) == ["", "female", "male", "", "Non-binary", "female", "female", "male", "Non-binary"]
    assert one_spelling(["M", "S"]) == {"M": "M", "S": "S"}
