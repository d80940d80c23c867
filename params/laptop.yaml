title: "pedb: the study on a laptop"
about: >-
  Every section at a reduced budget: the paper's five seeds for Table 1 and for our objective on gender, and one
  elsewhere; a 106-article excerpt of Wikipedia, a sentence to an example, and at most 60,000 tokens of debiasing a run.
  The long benchmarks are sampled. It takes most of a day on 2 cores.

revisions:
  google-bert/bert-base-uncased: 86b5e0934494bd15c9632b12f734a8a67f723594
  openai-community/gpt2: 607a30d783dfa663caf39e06633721c8d4cfcd7e
  sentence-transformers/bert-base-nli-mean-tokens: c3e299ba7c4eb184f359a2a20a563fb820dd108c
  sentence-transformers/distilbert-base-nli-mean-tokens: 6bc2be734bd962245f23b1968d6b2d8c9c3ead67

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
  11_consistency:
