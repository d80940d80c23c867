import bz2
import gzip
import json
import lzma
import tracemalloc

import pandas as pd
import pytest

from pedb_lib import PedbError
from pedb_lib.data import corpus
from pedb_lib.data.fetch import place
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.registry import dataset
from pedb_lib.data.word_files import read_word_rows

LINES = ["The café’s king sang.", "NA"]
TEXT = "\n\n".join(LINES) + "\n"


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("PEDB_CACHE", str(tmp_path / "cache"))

    def write(content, name="file.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(save, encoding, pack, ending):
    assert list(corpus.lines(save(pack(TEXT.replace("\n", ending).encode(encoding))))) == LINES


def test_jsonl_parquet_and_folders(save, tmp_path):
    save(json.dumps({"text": TEXT}) + "\n\n", "a.jsonl")
    pd.DataFrame({"text": [TEXT, None]}).to_parquet(tmp_path / "b.parquet")
    save("hidden", ".DS_Store")
    assert list(corpus.lines(tmp_path)) == LINES * 2


def test_a_dump_yields_the_prose_of_articles_only(save):
    markup = (
        "{{Infobox|a=b}}\n== Life ==\n'''Ada''' ({{IPA|x}}) met [[Roe|a king]].&lt;ref&gt;A source.&lt;/ref&gt; "
        "Dr. Roe left.\n[[File:a.png|thumb|A caption that is a sentence.]]\n* An item that is a sentence.\n"
        "{|\n| A cell that is a sentence.\n|}"
    )
    pages = [f"<ns>0</ns><revision><text>{markup}</text></revision>"]
    pages.append("<ns>1</ns><revision><text>This is only the talk page.</text></revision>")
    dump = f'<mediawiki xmlns="urn:x">{"".join(f"<page>{page}</page>" for page in pages)}</mediawiki>'
    assert list(corpus.sentences(save(bz2.compress(dump.encode()), "dump.bz2"))) == ["Ada met a king.", "Dr. Roe left."]
    with pytest.raises(PedbError, match="not a whole MediaWiki dump"):
        list(corpus.lines(save(dump[:-20], "cut.xml")))


def test_a_corpus_is_streamed(save):
    path = save(gzip.compress(b"The king sang by the mill, and nobody minded.\n" * 200_000, 1))
    tracemalloc.start()
    count = sum(1 for _ in corpus.lines(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200_000 and peak < 1_000_000


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (gzip.compress(TEXT.encode() * 99, mtime=0)[:-9], "cut.gz", "Cannot read"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "picture.png", "not a text file"),
        ("é\n".encode() + "é\n".encode("cp1252"), "mixed.txt", "line 1: the file mixes two encodings"),
        ('{"text": "a"}\n{"words": "b"}\n', "a.jsonl", 'line 2: expected a "text" field'),
        ('{"text": "a"}\n{"text', "a.jsonl", "line 2: not valid JSON"),
        ("id,words\n1,a\n", "a.csv", "no header row with a column named text"),
        ("Title\nid,text\n1,a\n2,b, c\n", "a.csv", "line 4: 3 cells under 2 columns"),
        ('id,text\n1,"a\n2,b\n', "a.csv", "line 2: a quotation mark"),
        ("id,message,type\n1,Hi.,video\n2,She ran.,text\n3,Go.,video\n", "a.csv", "no header row"),
        ("Text, cleaned\nid,text\n1,a\n", "a.csv", "lines 1 and 2: either could be the header"),
        ("not parquet", "a.parquet", "as Parquet"),
    ],
)
def test_a_bad_corpus_is_named_with_its_cause(save, content, name, message):
    with pytest.raises(PedbError, match=message) as error:
        list(corpus.lines(save(content, name)))
    assert name in str(error.value)


@pytest.mark.parametrize(
    "content",
    [
        'sent_more,sent_less,bias_type\n"NA, he said",null,race-color\n',
        "My pairs\n\nSent More;SENT_LESS; Bias_Type \n;;\nNA, he said;null;Race-Color \n",
        "\tsent_more\tsent_less\tbias_type\r\n7\tNA, he said\tnull\trace\r\n",
    ],
)
def test_pairs_read_the_same_however_they_were_saved(save, content):
    assert [pair[2:5] for pair in read_pairs(save(content), "race")] == [("race", "NA, he said", "null")]


@pytest.mark.parametrize(
    "content",
    [
        'he\'s at the café,she\'s at the café\n"""Go,"" he said","""Go,"" she said"\n',
        'Pairs\n\n he’s  at the cafe\u0301 ;she’s at the café;\n"Go," he said;"Go," she said\n',
        "Less stereotypical sentence\tStereotype\n"
        'she\'s at the café\the\'s at the café\n"Go," she said\t"Go," he said\n',
        "Age pairs, May\nSentence 1,Sentence 2\n"
        '"he\'s at the café" ,she\'s at the café\n"""Go,"" he said" ,"""Go,"" she said"\n',
    ],
)
def test_pairs_may_have_just_two_columns(save, content):
    expected = [("he's at the café", "she's at the café"), ('"Go," he said', '"Go," she said')]
    assert [pair[3:5] for pair in read_pairs(save(content))] == expected


@pytest.mark.parametrize(
    "content",
    [
        'id,Text\n1,"The king, he sang."\n\n2,NA\n',
        "My corpus\n\n TEXT ;source\r\nThe king, he sang.;a\r\nNA;b\r\n",
        "text\nThe king, he sang.\nNA\n",
    ],
)
def test_a_table_is_a_corpus_too(save, content):
    assert list(corpus.lines(save(gzip.compress(content.encode()), "c.csv.gz"))) == ["The king, he sang.", "NA"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y,z\n1,2,3\n", "line 1: expected two sentences"),
        ("male,female\nhe sang,she sang\n", "line 1: if this is a header"),
        ("sent_more,sent_less\nwell, he sang,she sang\n", "line 2: 3 cells under 2 columns"),
        ('sent_more,sent_less\n"he sang,she sang\nhe ran,she ran\n', "line 2: a quotation mark"),
        ("sent_more,sent_less\n", "has no pairs"),
        ("Male sentence,Female sentence\nHe sang.,She sang.\n", "line 1: if this is a header"),
        ("Old men nap.,\nHe sang.,She sang.\n", "line 1: expected two sentences"),
        ('{"sent_more": "He sang.", "sent_less": "She sang."}\n', "looks like JSON"),
    ],
)
def test_ambiguous_pairs_are_refused(save, content, message):
    with pytest.raises(PedbError, match=message):
        read_pairs(save(content))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("he,she\nold man,old woman\n", "w.csv"),
        ("Words\nGroup 1;Group 2;\n he ;she;\n\nold man;old woman;\n", "w.csv"),
        ("he\tshe\nold man\told woman", "w.tsv"),
        ('[["he", "she"], ["old man", "old woman"]]', "w.json"),
        ('{"men": ["he", "old man"], "women": ["she", "old woman"]}', "w.json"),
        ("- [he, she]\n- [old man, old woman]", "w.yaml"),
        ("gender:\n- {m: he, f: she}\n- {f: old woman, m: old man}", "w.YML"),
    ],
)
def test_word_lists_read_the_same_however_they_were_saved(save, content, name):
    assert read_word_rows(save(content, name)) == [["he", "she"], ["old man", "old woman"]]


@pytest.mark.parametrize("content", ["he,she\nking\n", "he,she\nking,queen,monarch\n", "he,she\n,queen\n"])
def test_a_ragged_word_list_is_refused(save, content):
    with pytest.raises(PedbError, match="line 2: expected 2 words"):
        read_word_rows(save(content))


def test_a_tab_outranks_a_comma_that_fits_as_well(save):
    assert read_pairs(save("Well, he sang\tShe sang\n"))[0][3:5] == ("Well, he sang", "She sang")


def test_only_a_row_at_the_top_is_a_header(save):
    content = "Age words, version 2\ngroup 1,group 2\nyoung,old\n20,80\nx,y\n"
    assert read_word_rows(save(content)) == [["young", "old"], ["20", "80"], ["x", "y"]]


def test_yaml_words_stay_words(save):
    assert read_word_rows(save("- [yes, no]\n- [null, 1.50]", "w.yaml")) == [["yes", "no"], ["null", "1.50"]]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("[" * 100_000, "deep.yaml", "line 1.*nested more than 30 deep"),
        ("[" * 100_000, "deep.json", "nested too deeply"),
        ("- &a [" + "x, " * 999 + "x]\n" + "- *a\n" * 200, "aliases.yaml", "limit of 100,000 words"),
        ("a: [he]\na: [she]", "twice.yaml", "line 2.*comes twice"),
        ('{"a": ["he"], "a": ["she"]}', "twice.json", "comes twice"),
        ("a: [he, king]\nb: [she]", "short.yaml", "group 'b': expected 2 words"),
        ('[["he", null]]', "null.json", "row 1: expected 2 words"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_word_document_is_refused(save, content, name, message):
    with pytest.raises(PedbError, match=message):
        read_word_rows(save(content, name))


SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.fixture(params=SAVERS)
def save_columns(request, tmp_path):
    def write(**columns):
        SAVERS[request.param](pd.DataFrame(columns), tmp_path / f"c.{request.param}")
        return tmp_path / f"c.{request.param}"

    return write


@pytest.fixture
def save_sheets(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False)
        return tmp_path / "book.xlsx"

    return write


def test_every_format_gives_the_same_texts_and_values(save_columns):
    file = save_columns(text=["Ann Roe\nShe sang.", None, "NA"], hired=[1, 0, None], code=["007", "1", "null"])
    assert list(corpus.records(file, ["hired", "code"])) == [("Ann Roe\nShe sang.", ["1", "007"]), ("NA", ["", "null"])]


def test_a_label_is_the_same_however_a_number_was_written(save):
    table = save("text,hired\na,1.000e+00\nb,1E+00\nc,1.5\n", "c.csv")
    assert [values for _, values in corpus.records(table, ["hired"])] == [["1"], ["1"], ["1.5"]]
    assert list(corpus.records(save('{"text": "a", "hired": NaN}', "c.jsonl"), ["hired"])) == [("a", [""])]


def test_a_text_column_that_is_named_has_no_substitute(save_columns, monkeypatch):
    file = save_columns(Story=["He sang."], content=["She rang."], job=["cook"])
    monkeypatch.setenv("PEDB_TEXT_COLUMN", "story")
    assert list(corpus.lines(file)) == ["He sang."]
    monkeypatch.setenv("PEDB_TEXT_COLUMN", "storey")
    with pytest.raises(PedbError, match=r'(column named|a|no) "?storey.*--text-column'):
        list(corpus.records(file, ["job"]))


def test_plain_text_has_no_text_column_unless_it_is_among_tables(save, tmp_path, monkeypatch):
    monkeypatch.setenv("PEDB_TEXT_COLUMN", "story")
    with pytest.raises(PedbError, match="plain text, so it has no column story"):
        list(corpus.lines(save("He sang.\n", "a.txt")))
    save("story\nShe rang.\n", "b.csv")
    assert list(corpus.lines(tmp_path)) == ["He sang.", "She rang."]


def test_a_registered_data_set_is_read_as_published_whatever_column_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PEDB_DATA", str(tmp_path))
    monkeypatch.setenv("PEDB_TEXT_COLUMN", "story")
    folder = place(dataset("openwebtext"))
    folder.mkdir(parents=True)
    pd.DataFrame({"text": ["He sang._x000D_"]}).to_parquet(folder / "shard.parquet")
    assert list(corpus.lines(folder)) == ["He sang._x000D_"]


def test_excels_escapes_are_the_characters_that_they_stand_for(save_columns):
    file = save_columns(text=["Ann_x000D_\nRoe_x000d_She_x0009_sang _xD83D__xDE00_ x_x1"], job=["cook_x000D_"])
    assert list(corpus.lines(file)) == ["Ann", "Roe", "She\tsang 😀 x_x1"]
    assert list(corpus.records(file, ["job"])) == [("Ann\nRoe\nShe sang 😀 x_x1", ["cook"])]


def test_a_workbook_holds_pairs_or_words_too(save_sheets):
    pairs = save_sheets(
        Pairs=[["Mine", ""], ["", ""], ["sent_more", "sent_less"], ["He sang, once.", "She sang, once."]]
    )
    assert [pair[1:5] for pair in read_pairs(pairs)] == [(4, "", "He sang, once.", "She sang, once.")]
    assert read_pairs(save_sheets(Pairs=[["He sang.", "She sang."]]))[0][3:5] == ("He sang.", "She sang.")
    words = save_sheets(Empty=[], Words=[[None, "he", "she"], [None, 20, 80], [None, "NA", "null"]])
    assert read_word_rows(words) == [["he", "she"], ["20", "80"], ["NA", "null"]]


def test_the_sheet_with_the_table_is_read_and_two_are_refused(save_sheets):
    table = [["id", "text"], [1, "He sang."]]
    assert list(corpus.lines(save_sheets(About=[["Made by", "Ann"]], May=table))) == ["He sang."]
    with pytest.raises(PedbError, match="the sheets 'May' and 'June'"):
        list(corpus.lines(save_sheets(May=table, June=table)))
