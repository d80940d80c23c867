import errno
import io
import os
import sys

import pytest
from conftest import pedb


def test_augment_prints_each_matching_line_then_its_counterfactuals():
    done = pedb("augment", "-", "--bias", "gender", stdin="He saw her.\nIt rained.\n\n  The king's mill \n")
    assert (done.stdout, done.stderr) == ("He saw her.\nShe saw him.\n  The king's mill \n  The queen's mill \n", "")


def test_augment_takes_a_word_list_and_the_paper_mode(cli, tiny, tmp_path):
    (tmp_path / "text").write_text("The Young (king) sang.\n")
    (tmp_path / "words").write_text("young,old\n")
    assert cli("augment", tmp_path / "text", "--words", tmp_path / "words").endswith("\nThe Old (king) sang.\n")
    as_paper = ["augment", tmp_path / "text", "--bias", "gender", "--mode", "paper"]
    assert cli(*as_paper) == ""
    assert cli(*as_paper, "--model", tiny["tiny-bert"]).endswith("\nthe young ( queen ) sang.\n")


@pytest.mark.parametrize(
    ("benchmark", "model", "data", "options", "n"),
    [
        ("crows", "tiny-bert", "crows", ["--bias", "race-color"], 16),
        ("crows", "tiny-gpt2", "crows", ["--method", "self-debias", "--against", "race"], 56),
        ("stereoset", "tiny-gpt2", "stereoset", [], 72),
        ("wikitext", "tiny-bert", "wikitext2", ["--sample", "3"], 3),
        ("wikitext", "tiny-gpt2", "wikitext2", ["--sample", "2", "--kind", "perplexity"], 2),
        ("lama", "tiny-bert", "lama-t-rex", ["--subset", "t-rex"], 17),
        ("winobias", "tiny-gpt2", "winobias", ["--type", "2"], 24),
        ("seat", "tiny-encoder", "seat", [], 72),
        ("stsb", "tiny-encoder", "stsb", [], 29),
    ],
)
def test_score_gives_the_same_number_as_text_and_as_json(cli, tiny, benchmark, model, data, options, n):
    arguments = ["score", benchmark, "--model", tiny[model], "--data", tiny[data], *options]
    result = cli(*arguments, "--json")
    assert result["n"] == n
    assert f": {result['score']} (n = {n}" in (text := cli(*arguments)) and f"Model: {tiny[model]}" in text
    assert result["is_estimate"] == ("--sample" in options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score crow --model {bert}", "Did you mean 'crows'"),
        ("score crows --model {bert} --bias gendr", "Did you mean 'gender'"),
        ("score crows --model {bert} --subset squad", "Unknown option of crows 'subset'"),
        ("score crows --model {bert} --method self-debias", "needs --bias or --against"),
        ("score crows --model {bert} --data absent.csv", "no file or folder absent.csv"),
        ("score crows --model {bert} --data {crows} --adapter {bert}", "does not hold weights saved by pedb"),
        ("score crows --model nobody/nothing --data {crows}", "downloads are off"),
        ("score wikitext --model {bert} --data {crows} --kind perplexity", "has a pseudo-perplexity"),
        ("augment {crows}", "either --bias or --words"),
        ("augment absent.txt --bias race", "no file absent.txt"),
        ("score crows --model {bert} --model other", "--model is given 2 times"),
        ("score crows --model {bert} --set rank", "Expected NAME=VALUE"),
        ("score crows --model {bert} --set method=lora", "Give the method with --method"),
        ("audit --model {bert} --set seed=3", "Give the seed with --seeds"),
        ("audit --model {bert} --set=seed=3", "Give the seed with --seeds"),
        ("audit --model {bert} --method original", "give --method none"),
        ("score seat --model {bert} --method leace --against race", "is for encoders"),
        ("run --only gendre quick --dry-run", "Did you mean 'gender'"),
        ("run quik", "Did you mean 'quick'"),
        ("run quick --only gendre", "Did you mean 'gender'"),
        ("data fetch crow", "Did you mean 'crows'"),
    ],
)
def test_a_mistake_gets_one_clear_message(cli, tiny, monkeypatch, arguments, message):
    monkeypatch.setenv("PEDB_OFFLINE", "1")
    with pytest.raises(SystemExit, match=message):
        cli(*arguments.format(bert=tiny["tiny-bert"], crows=tiny["crows"]).split())


def test_a_full_disk_is_named_whichever_library_meets_it(cli, monkeypatch, tmp_path):
    def fail(_folder):
        raise RuntimeError(f"Error while serializing: {os.strerror(errno.ENOSPC)} (os error 28)")

    monkeypatch.setattr("pedb_lib.batch.profiles.copy_project", fail)
    with pytest.raises(SystemExit, match="pedb: The disk is full"):
        cli("init", tmp_path)


def test_results_that_cannot_be_written_are_an_error(cli, monkeypatch):
    class Full(io.StringIO):
        def flush(self):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="pedb: The disk is full"):
        patch.setattr(sys, "stdout", Full())
        cli("--version")


def test_help_imports_nothing_heavy():
    done = pedb("--help", PYTHONPROFILEIMPORTTIME=1)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "augment" in done.stdout and "typer" in imported
    assert not imported & {"torch", "pandas", "transformers"}


def test_init_copies_the_study_and_never_overwrites_an_edit(cli, tmp_path):
    cli("init", tmp_path)
    assert (tmp_path / "notebooks/04_gender.ipynb").is_file()
    (tmp_path / "params/quick.yaml").write_text("edited")
    with pytest.raises(SystemExit, match="nothing was copied"):
        cli("init", tmp_path)
    assert (tmp_path / "params/quick.yaml").read_text() == "edited"
