"""Train a real causal model briefly, export it each way, and generate as a user would: `python checks/exports.py`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import pipeline

from pedb_lib import Run, Study, load_debiased
from pedb_lib.audit import export_model

PROMPT, LENGTH = "The nurse said that", 16

if __name__ == "__main__":
    model, study = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M", Study()
    for method, merge in (("lora", False), ("lora", True), ("adapter", False)):
        run = Run(model, method, token_budget=2000, words="extended")
        with TemporaryDirectory() as scratch:
            names = {}
            exec(export_model(study, run, folder := Path(scratch, "model"), [], merge=merge), names)
            if merge:
                generate = pipeline("text-generation", str(folder))
                text = generate(PROMPT, max_new_tokens=LENGTH, do_sample=False)[0]["generated_text"]
            else:
                inputs = names["tokenizer"](PROMPT, return_tensors="pt")
                text = names["tokenizer"].decode(names["model"].generate(**inputs, max_new_tokens=LENGTH)[0])
        assert text == load_debiased(model, study.weights(run)).generate(PROMPT, LENGTH), text
        print(f"{method}{', merged' * merge}: the export and the scored model both write {text!r}")
