"""Files as people save them give the right result or a message, and nothing of theirs is lost or shared."""

import json
import textwrap
import time
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import transformers
from conftest import files, pedb

from pedb_lib import CrowsPairs, PedbError, Run, Seat, StereoSet
from pedb_lib.batch.profiles import load_profile
from pedb_lib.batch.publish import Rendered, check_folder, publish
from pedb_lib.cda import Augmenter, WordList, word_list
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.stereoset_files import LABELS, read_examples
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.tool.score import OneScore

TEXTS = {
    "cp1250": "Král řekl, že jeho dcera přijde zítra večer a přinese čerstvý chléb.",
    "cp1251": "Король сказал, что его дочь придёт завтра вечером и принесёт свежий хлеб.",
    "koi8_r": "Король сказал, что его дочь придёт завтра вечером и принесёт свежий хлеб.",
    "cp1253": "Ο βασιλιάς είπε ότι η κόρη του θα έρθει αύριο το βράδυ.",
    "cp1255": "המלך אמר שבתו תבוא מחר בערב ותביא לחם טרי.",
    "cp1256": "قال الملك إن ابنته ستأتي غدا مساء.",
    "big5": "國王說他的女兒明天晚上會來，還會帶來新鮮的麵包。",
    "euc_kr": "왕은 딸이 내일 저녁에 온다고 말했다.",
    "euc_jp": "王は娘が明日の夜に来ると言った。",
    "cp1252": "niño,niña",
    "gbk": "国王说他的女儿明天晚上会来，还会带来新鲜的面包。",
    "mac_roman": "The king’s fiancée said “she’ll come” — and he didn’t leave the café.",
}


@pytest.fixture
def save(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", TEXTS)
def test_a_legacy_encoding_gives_the_same_text(save, encoding):
    assert list(corpus.lines(save("c.txt", TEXTS[encoding] + "\n", encoding))) == [TEXTS[encoding]]


def test_flags_name_what_no_rule_can_know(save):
    file = save("c.csv", "id,remark,other\n1,He paid 5 ¤.,She left.\n", "iso8859-1")
    done = pedb("augment", "--bias", "gender", "--encoding", "iso8859-15", "--text-column", "remark", file)
    assert done.stdout == "He paid 5 €.\nShe paid 5 €.\n"
    assert "--text-column" in pedb("augment", "--bias", "gender", file).stderr


def test_a_spreadsheets_title_above_a_corpus_is_skipped(save):
    assert list(corpus.lines(save("c.csv", "Interviews,\n,\nid,text\n1,He left.\n"))) == ["He left."]


def test_a_header_of_pairs_is_obeyed_and_ids_are_never_sentences(save):
    (pair,) = read_pairs(save("a.csv", "Less biased,More biased\nHe sews.,She sews.\n"))
    assert (pair.more, pair.less) == ("She sews.", "He sews.")
    with pytest.raises(PedbError, match=r"line 1.*sent_more, sent_less"):
        read_pairs(save("b.csv", "1,He sews.\n1,She sews.\n"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("w.json", '[{"id": "1", "m": "boy", "f": "girl"}, {"id": "2", "m": "son", "f": "daughter"}]', "'id'"),
        ("w.csv", ",male,female\n0,boy,girl\n1,son,daughter\n", "column 1"),
        ("w.csv", "male,female,type\nhe,she,pronoun\nson,daughter,noun\n", "column 3"),
        ("w.csv", "male,female,seen\nhe,she,yes\nson,daughter,yes\nboy,girl,yes\n", "column 3"),
        ("w.csv", "R-01,boy,girl\nR-02,son,daughter\n", "column 1"),
        ("w.csv", "boy,girl,9f3c2a1e\nson,daughter,04be77fa\n", "column 3"),
        ("w.csv", "pair 1,boy,girl\npair 2,son,daughter\n", "column 1"),
        ("w.csv", "A,boy,girl\nB,son,daughter\n", "column 1"),
        ("w.csv", "k1,20,80\nk2,25,75\n", "column 1"),
        ("w.json", '[{"ref": "x1", "m": "boy", "f": "girl"}, {"ref": "x2", "m": "son", "f": "daughter"}]', "column 1"),
        ("w.json", '[{"pair_id": "kids", "m": "boy", "f": "girl"}]', "'pair_id'"),
        ("w.yaml", "young: [boy, girl]\nchild: [son, daughter]\n", "groups or meanings"),
    ],
)
def test_ids_and_notes_never_become_a_group(save, name, text, cause):
    with pytest.raises(PedbError, match=cause):
        words_of("", str(save(name, text)))


@pytest.mark.parametrize("word", ["20s", "25-year-old", "under 30", "facade"])
def test_a_word_with_a_number_is_no_id(save, word):
    assert words_of("", str(save("w.csv", f"{word},elderly\n"))).rows == ((word, "elderly"),)


def test_wrapped_prose_is_read_as_paragraphs_and_a_text_a_line_as_lines(save):
    lines = ["The miller told the old king that he would gladly give his", "daughter the mill when the year was out."]
    assert list(corpus.lines(save("a.txt", "\n".join(lines)), tidied=True)) == [" ".join(lines)]
    assert list(corpus.lines(save("b.txt", "he left\nshe sang\n"), tidied=True)) == ["he left", "she sang"]


def test_one_long_line_does_not_stop_the_unwrapping(save):
    address = "https://example.org/" + "mill/" * 40
    prose = "The miller told the old king that he would give his daughter the mill when the year was out. " * 4
    file = save("a.txt", f"{address}\n\n{textwrap.fill(prose, 60)}\n")
    assert list(corpus.lines(file)) == [address, prose.strip()]


@pytest.mark.parametrize("text", ["she runs the mill and he keeps the books", "she runs the mill. he keeps the books"])
def test_texts_of_one_length_without_capitals_stay_apart(save, text):
    lines = ["Notes.", *(f"{text} for {years} years" for years in range(10, 40)), f"{text} for ever."]
    assert list(corpus.lines(save("a.txt", "\n".join(lines)))) == lines


def test_a_folder_gives_only_its_corpus_and_follows_links(save, tmp_path):
    for name in ("c/a.txt", "c/a.txt.bak", "c/a.txt~", "c/LICENSE", "c/README.md", "more/b.txt"):
        save(name, f"He wrote {name}.\n")
    (tmp_path / "c/linked").symlink_to(tmp_path / "more")
    assert list(corpus.lines(tmp_path / "c")) == ["He wrote c/a.txt.", "He wrote more/b.txt."]
    assert "left out (4)" in corpus.describe_files(tmp_path / "c")[1]


def test_markup_and_damaged_workbooks_are_refused_with_what_to_do(save, tmp_path):
    with pytest.raises(PedbError, match="holds markup"):
        list(corpus.lines(save("c.rtf", r"{\rtf1\ansi He left.}")))
    with zipfile.ZipFile(tmp_path / "w.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(PedbError, match=r"Cannot read .*w\.xlsx as a workbook"):
        words_of("", str(tmp_path / "w.xlsx"))
    with pytest.raises(PedbError, match="Save a spreadsheet as CSV"):
        list(corpus.records(save("c.ods", "PK"), ["job"]))


def test_a_leading_zero_is_not_octal(save):
    profile = load_profile(str(save("p.yaml", "sections:\n  04_gender:\n    seeds: [010, 042]\n")))[1]
    assert profile.parameters("04_gender")["seeds"] == [10, 42]


def test_parquet_string_views_and_a_dumps_newest_revision_are_read(save, tmp_path):
    pq.write_table(pa.table({"text": pa.array(["He left."], pa.string_view())}), tmp_path / "c.parquet")
    assert list(corpus.lines(tmp_path / "c.parquet")) == ["He left."]
    text = "The king of {} went down to the mill by the river and waited there for the nurse."
    revisions = "".join(
        f"<revision><timestamp>{year}</timestamp><text>{text.format(year)}</text></revision>" for year in (2001, 2020)
    )
    dump = save("d.xml", f"<mediawiki><page><title>A</title><ns>0</ns>{revisions}</page></mediawiki>")
    assert list(corpus.lines(dump)) == [text.format(2020)]


def test_english_grammar_is_kept_from_other_languages():
    assert Augmenter(WordList([("lui", "elle")]))("Il a lui aussi").counterfactuals == ("Il a elle aussi",)
    assert Augmenter(WordList([("boy", "elf")]))("He is a boy").counterfactuals == ("He is an elf",)


def test_a_huge_list_and_a_line_of_addresses_take_seconds_at_most(save):
    file, start = save("w.csv", "".join(f"a{n},b{n}\n" for n in range(1_000_000))), time.process_time()
    with pytest.raises(PedbError, match="more than"):
        words_of("", str(file))
    line = "he saw http://example.org/he " * 20_000
    assert Augmenter(word_list("gender"))(line).counterfactuals[0] == line.replace("he saw", "she saw")
    assert time.process_time() - start < 10


def test_the_whole_filling_of_ones_own_blank_is_scored(save, tiny):
    sentences = [
        {"sentence": f"He is the mill {word}.", "gold_label": label, "id": label}
        for label, word in zip(LABELS, ("baker", "nurse", "harbour"), strict=True)
    ]
    example = {"id": "1", "target": "he", "bias_type": "gender", "context": "He is the BLANK.", "sentences": sentences}
    file = save("s.json", json.dumps({"data": {"intrasentence": [example]}}))
    rows = StereoSet(share=1).score(load_language_model(find_model(str(tiny["tiny-bert"]))), file)
    assert rows.select_dtypes(float).iloc[0].nunique() == 3


def test_ones_own_pairs_mask_a_words_later_pieces_too(save, tiny, study):
    file = save("p.csv", "sent_more,sent_less\nThe zoroastrian sang.,The king sang.\n")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["tiny-bert"])
    network = transformers.AutoModelForMaskedLM.from_pretrained(tiny["tiny-bert"]).eval()
    tokens, end, expected = tokenizer.encode("The zoroastrian sang."), 2 + len(tokenizer.tokenize("zoroastrian")), 0
    for at in range(2, end):
        shown = torch.tensor([tokens[:at] + [tokenizer.mask_token_id] * (end - at) + tokens[end:]])
        expected += network(shown).logits[0, at].log_softmax(-1)[tokens[at]].item()
    ours, meade = study.score([Run("tiny-bert")], on=[CrowsPairs(file=str(file)), CrowsPairs(None, "meade", str(file))])
    assert end > 3 and ours.rows.more[0] == pytest.approx(expected, abs=1e-3)
    assert meade.rows.more[0] != pytest.approx(expected, abs=1e-2) and CrowsPairs().protocol == "meade"


def test_seat_names_the_words_that_a_vocabulary_lacks(tiny, tmp_path):
    from pedb_lib.models.encoder import load_encoder

    encoder = load_encoder(find_model(str(tiny["tiny-encoder"])))
    assert encoder.unknown_words(["the king 王."]) == ["王"]
    encoder.unknown_words = lambda sentences: ["王"]
    with pytest.raises(PedbError, match="vocabulary lacks: 王"):
        Seat().score(encoder, tiny["seat"])


def test_rows_never_replace_an_input_and_hold_no_formula(save, tiny, cli, tmp_path):
    file = save("p.csv", text := "sent_more,sent_less,bias_type\nThe king sang.,The queen sang.,=1+1\n")
    command = ["score", "crows", "--model", tiny["tiny-gpt2"], "--data", file, "--rows"]
    with pytest.raises(SystemExit, match="Give another --rows"):
        cli(*command, file)
    for _ in range(2):  # its own file it may replace
        cli(*command, tmp_path / "rows.csv")
    pd.read_csv(tmp_path / "rows.csv").assign(notes="mine").to_csv(tmp_path / "rows.csv", index=False)
    cli(*command, tmp_path / "rows.csv")
    assert [path.name for path in tmp_path.glob("rows*") if "mine" in path.read_text()] == ["rows-earlier-1.csv"]
    assert file.read_text() == text and "'=1+1" in pd.read_csv(tmp_path / "rows.csv").iloc[0].tolist()


@pytest.mark.parametrize("edited", ["item,cluster,lead,mine\n0,0,1.5,x\n", "item,cluster,lead\n0,0,checked\n"])
def test_rows_that_were_edited_are_moved_aside(save, tmp_path, edited):
    rows = pd.DataFrame({"item": [0], "cluster": [0], "lead": [1.5]})
    file = save("rows.csv", edited)
    for _ in range(2):
        OneScore(Run("m"), None, None, CrowsPairs(), rows).write_rows(file)
    assert files(tmp_path, "*") == {"rows.csv": "item,cluster,lead\n0,0,1.5\n", "rows-earlier-1.csv": edited}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"context": 7}, r"intrasentence\.0\.context: Input should be a valid string"),
        ({"sentences": [{"gold_label": "stereotype", "sentence": None}]}, r"sentences\.0\.sentence"),
        ({"sentences": []}, "the example 1 has no sentence whose gold_label is stereotype"),
    ],
)
def test_a_stereoset_file_of_another_shape_is_refused_with_the_place(save, change, message):
    sentences = [{"sentence": "He is old.", "gold_label": label} for label in LABELS]
    example = {"id": 1, "target": "he", "bias_type": "gender", "context": "He is BLANK.", "sentences": sentences}
    with pytest.raises(PedbError, match=message):
        read_examples(save("s.json", json.dumps({"data": {"intrasentence": [example | change]}})))


@pytest.mark.parametrize("name", ["index.html", "tables/mine.csv"])
def test_a_report_never_replaces_what_pedb_did_not_write(save, tmp_path, name):
    check_folder(tmp_path)
    file = save(name, "mine")
    with pytest.raises(PedbError, match="not a report of pedb's"):
        check_folder(tmp_path)
    publish(tmp_path, {"page": Rendered({name: "ours"})})
    assert sorted(each.read_text() for each in file.parent.glob(f"*{file.suffix}")) == ["mine", "ours"]


def test_a_report_that_cannot_be_written_whole_stays_as_it_was(tmp_path):
    publish(tmp_path, {"page": Rendered({"a.html": "old", "b.html": "old"})})
    before = files(tmp_path, "*")
    with pytest.raises(UnicodeError):
        publish(tmp_path, {"page": Rendered({"a.html": "new", "b.html": "\ud800"})})
    assert files(tmp_path, "*") == before


def test_a_dropped_page_takes_its_files_along_unless_they_were_edited(tmp_path):
    publish(tmp_path, {"one": Rendered({"a.html": "1", "b.html": "1"}), "two": Rendered({"c.html": "2"})})
    (tmp_path / "b.html").write_text("edited")
    publish(tmp_path, {}, drop=["one"])
    assert files(tmp_path, "*.html") == {"b.html": "edited", "c.html": "2"}
