title: "pedb: the study on a laptop"
about: >-
  The study is small enough to rerun in about a day on 2 cores, where the paper trained for GPU-hours. The claims about
  debiasing language models rest on trainings of up to 60,000 tokens. The papers' tuning methods for gender have five
  seeds, and other results have three or one; each claim's figures say how many. The long benchmarks are sampled.
  The adapter and its control in the figure above read a sample of Wikipedia that has no public source.

revisions:
  google-bert/bert-base-uncased: 86b5e0934494bd15c9632b12f734a8a67f723594
  openai-community/gpt2: 607a30d783dfa663caf39e06633721c8d4cfcd7e
  distilbert/distilbert-base-uncased: 12040accade4e8a0f71eabdb258fecc2e7e948be
  distilbert/distilgpt2: 2290a62682d06624634c1f46a6ad5be0f47f38aa
  FacebookAI/roberta-base: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  HuggingFaceTB/SmolLM2-135M: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
  sentence-transformers/bert-base-nli-mean-tokens: 160a52b38a51ae87295ec3eabcf11755e5d27a8d
  sentence-transformers/distilbert-base-nli-mean-tokens: b404353e5a0ef9cdf6a4500baa81aaec875d4db0

# The notebooks' defaults are these settings, so there is nothing to add to them.
sections:
  00_findings:
  08_hyperparameters:  # first, because the others use its result
  01_methods:
  02_augmentation:
  03_post_hoc:
  04_gender:
  05_race_religion:
  06_fact_retrieval:
  07_coreference:
  09_corpus:
  10_sentence_encoders:
  12_swap_control:  # before the method that it is there to judge
  11_distilled_mirror:
  13_what_works:
  14_other_groups:
  15_scale:
  16_downstream:
