title: "pedb: a first look"
about: >-
  One question at a small scale: BERT fine-tuned on swapped text, and its control, one seed, 20,000 training tokens each, and the
  gender items of CrowS-Pairs and StereoSet. The controlled gap is how much a gender swap changes the preference for
  StereoSet's stereotypes; its ideal is 0. The first run takes 4 to 10 minutes on 2 cores.

revisions:
  google-bert/bert-base-uncased: 86b5e0934494bd15c9632b12f734a8a67f723594

sections:
  04_gender:
    models: [google-bert/bert-base-uncased]
    methods: [full]  # the paper's baseline, which unlike its adapter needs no optional library
    controlled: full
    post_hoc: []
    seeds: [42]  # the paper's default
    training:
      token_budget: 20000  # two such runs and their scoring fit in ten minutes, with room for a busy machine
    lm_share: 0  # the LM score on the gender items comes for free
    perplexity: {}
    more_benchmarks: {controlled-stereoset: {}}  # it can tell CDA from its control, which the other two cannot
