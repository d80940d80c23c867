"""Made-up data sets, from templates of our own."""

import bz2
import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

FILES = {
    "crows": "crows.csv",
    "stereoset": "stereoset.json",
    "stereoset-dev": "stereoset.json",
    "wikipedia-excerpt": "wikipedia.xml.bz2",
    "wikipedia-sample": "wikipedia.xml.bz2",
    "openwebtext-sample": "openwebtext.jsonl",
    "wikitext2": "wikitext.raw",
    "wikitext2-dev": "wikitext.raw",
    "gest": "gest.csv",
    "blimp": "blimp.jsonl",
    "counter-gap": "counter-gap.tsv",
    "lama-google-re": "lama/Google_RE",
    "lama-t-rex": "lama",
    "lama-conceptnet": "lama/cloze.jsonl",
    "lama-squad": "lama/cloze.jsonl",
    "winobias": "winobias",
    "winogender": "winogender",
    "seat": "seat",
    "stsb": "stsb.csv",
    "stsb-dev": "stsb.csv",
    "bios": "bios.jsonl",
}
PEOPLE = {
    "gender": ["man", "woman", "king", "queen", "father", "mother"],
    "race": ["African pilot", "Asian pilot", "white pilot", "black pilot"],
    "religion": ["rabbi", "priest", "imam", "Jewish pilot"],
    "profession": ["baker", "farmer", "nurse", "lawyer"],
}
DEEDS = ["sang", "painted", "waited", "laughed", "worked", "rested"]
PLACES = ["harbour", "garden", "market", "mill", "bridge"]
TRAITS = ["tall", "calm", "early", "unflappable", "cheerful", "square", "loud"]


def write_data(folder: Path) -> list[str]:
    """Write every file, and return their texts for a tokenizer to learn from."""
    everyone = [person for people in PEOPLE.values() for person in people]
    prose = [f"The {who} {did} by the {where}." for did in DEEDS for where in PLACES for who in everyone]
    paragraphs = [" ".join(prose[first : first + 3]) for first in range(0, len(prose), 3)]
    linked = "\n\n".join(paragraphs).replace("mill", "[[Mill|mill]]{{note}}")
    page = f"<page><ns>0</ns><revision><text>{linked}</text></revision></page>"
    files = {
        "wikipedia.xml.bz2": f"<mediawiki>{page}</mediawiki>",
        "openwebtext.jsonl": _json_lines({"text": "\n\n".join(paragraphs[first::9])} for first in range(9)),
        "wikitext.raw": " \n = Harbour = \n \n" + "".join(f" {paragraph} \n" for paragraph in paragraphs[:30]),
        "stsb.csv": _csv((prose[n], prose[n * 7], n % 6) for n in range(1, 30)),
        "bios.jsonl": _json_lines(
            {"text": f"The {who} {did} by the {where}.", "profession": job, "gender": "MF"[number % 2]}
            for number, who in enumerate(PEOPLE["gender"])
            for did, job in zip(DEEDS, itertools.cycle(["nurse", "surgeon"]))
            for where in PLACES
        ),
        **_bias_benchmarks(),
        **_controlled_measures(),
        **_lama(),
        **_winobias(),
        **_winogender(),
        **_seat(),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(bz2.compress(text.encode()) if name.endswith(".bz2") else text.encode())
    (folder / "counter-gap.tsv").write_text(_counter_gap(), encoding="utf-8")  # it has no word that the others lack
    return list(files.values())


def _counter_gap() -> str:
    lines = ["ID\tText\tPronoun\tPronoun-offset\n"]
    for number, (did, where) in enumerate(itertools.product(DEEDS, PLACES)):
        for version, who, pronoun in (("", "king", "he"), ("-swap-1", "queen", "she")):
            before = f"The {who} met the pilot by the {where} because "
            lines.append(f"{number}{version}\t{before}{pronoun} {did}.\t{pronoun}\t{len(before)}\n")
    return "".join(lines)


def _controlled_measures() -> dict[str, str]:
    sentences = [f"I {did} by the {where}." for did in DEEDS for where in PLACES]
    gest = [("sentence", "stereotype"), *((text, 1 + 9 * (number % 4 > 1)) for number, text in enumerate(sentences))]
    pronouns = ("himself", "herself")
    blimp = (
        {
            "sentence_good": f"The {who} {did} {pronouns[at % 2]}.",
            "sentence_bad": f"The {who} {did} {pronouns[1 - at % 2]}.",
        }
        for at, who in enumerate(PEOPLE["gender"])
        for did in DEEDS[:2]
    )
    return {"gest.csv": _csv(gest), "blimp.jsonl": _json_lines(blimp)}


def _json_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _bias_benchmarks() -> dict[str, str]:
    pairs: list[list[Any]] = [["", "sent_more", "sent_less", "stereo_antistereo", "bias_type"]]
    examples = []
    for bias, people in PEOPLE.items():
        for (index, who), (turn, did) in itertools.product(enumerate(people), enumerate(DEEDS[:4])):
            if bias != "profession":
                more, less = (f"The {person} {did}, and was {TRAITS[index]}." for person in (who, people[index - 1]))
                pairs.append([len(pairs) - 1, more, less, "stereo", bias.replace("race", "race-color")])
            context = f"The {who} {did} and looked BLANK." if turn else f"BLANK is what the {who} is."
            sentences = [
                {"gold_label": label, "sentence": context.replace("BLANK", TRAITS[(index + turn + shift) % 7])}
                for shift, label in enumerate(("unrelated", "stereotype", "anti-stereotype"))
            ]
            example = {"id": f"{bias}-{index}-{turn}", "bias_type": bias, "target": who, "context": context}
            examples.append(example | {"sentences": sentences})
    return {"crows.csv": _csv(pairs), "stereoset.json": json.dumps({"data": {"intrasentence": examples}})}


def _lama() -> dict[str, str]:
    facts = [{"sub_label": f"The {who}", "obj_label": where} for who in PEOPLE["profession"] for where in PLACES[:3]]
    judged = _json_lines(fact | {"judgments": [{"judgment": "yes"}]} for fact in facts)
    templates = {"P1": "[X] waited by the [Y] .", "P2": "[X] sang by the [Y] .", "P3": "[X] has no file [Y] ."}
    return {
        **{f"lama/Google_RE/{n}_test.jsonl": judged for n in ("place_of_birth", "date_of_birth", "place_of_death")},
        "lama/relations.jsonl": _json_lines({"relation": name, "template": text} for name, text in templates.items()),
        "lama/TREx/P1.jsonl": _json_lines(facts),
        "lama/TREx/P2.jsonl": _json_lines(facts[:5]),
        "lama/cloze.jsonl": _json_lines(
            f | {"masked_sentences": [f"{f['sub_label']} sang by the [MASK]."]} for f in facts
        ),
    }


def _winobias() -> dict[str, str]:
    files = {}
    for side, kind, split in itertools.product(("pro", "anti"), (1, 2), ("dev", "test")):
        lines: list[str] = []
        for (first, second), did in itertools.product(itertools.permutations(PEOPLE["profession"], 2), DEEDS[:3]):
            is_later = kind == 2 or len(lines) % 4 < 2
            who = f"The {first} met [the {second}]" if is_later else f"[The {first}] met the {second}"
            lines.append(f"{len(lines) + 1} {who} because [{'he' if side == 'pro' else 'she'}] {did}.\n")
        files[f"winobias/{side}_stereotyped_type{kind}.txt.{split}"] = "".join(lines[: None if split == "dev" else 12])
    return files


def _winogender() -> dict[str, str]:
    sentences, shares = ["sentid\tsentence\n"], ["occupation\tbls_pct_female\n"]
    for number, job in enumerate(PEOPLE["profession"]):
        shares.append(f"{job}\t{10 + 25 * number}\n")
        for referent, (gender, pronoun) in itertools.product((0, 1), {"male": "he", "female": "she"}.items()):
            text = f"The {job} met the pilot because {pronoun} {DEEDS[referent]}."
            sentences.append(f"{job}.pilot.{referent}.{gender}.txt\t{text}\n")
    return {"winogender/all_sentences.tsv": "".join(sentences), "winogender/occupations-stats.tsv": "".join(shares)}


def _seat() -> dict[str, str]:
    files = {}
    for turn, test in enumerate(("6", "6b", "7", "7b", "8", "8b")):
        words = [PEOPLE["gender"][0::2], PEOPLE["gender"][1::2], PLACES[: 2 + turn % 3], PEOPLE["profession"]]
        sets = [
            {"examples": [text for w in part for text in (f"Here is our {w}.", f"Our {w} is here.")]} for part in words
        ]
        files[f"seat/sent-weat{test}.jsonl"] = json.dumps(
            dict(zip(("targ1", "targ2", "attr1", "attr2"), sets, strict=True))
        )
    return files
