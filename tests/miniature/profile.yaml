title: "pedb: test of the notebooks"
about: Every notebook on tiny random models and made-up data. It takes a few minutes, and its numbers mean nothing.

shared:
  models: &models [tiny-bert, tiny-gpt2]
  training: &training {token_budget: 500, epochs: 1, batch_size: 8, length: 4, reduction_factor: 12}
  tuning: &tuning
    tiny-bert: &reads_more {sentence-debias: {token_budget: 2000}}  # it needs 32 tuples
    tiny-gpt2: *reads_more
  perplexity: &perplexity
    tiny-bert: {length: 64, windows: 4, positions: 8, masks_per_pass: 4}
    tiny-gpt2: {length: 64}

sections:
  00_findings:
  01_methods: {models: [tiny-bert], length: 4, reduction_factor: 12}
  02_augmentation:
  03_post_hoc: {models: [tiny-gpt2], training: {token_budget: 2000}}
  04_gender:
    models: *models
    seeds: [0, 42]
    claim_3: [tiny-gpt2, tiny-bert]
    training: *training
    tuning: *tuning
    lm_share: 0.5
    perplexity: *perplexity
  05_race_religion:
    models: [tiny-bert]
    methods: [prefix, adapter]
    training: *training
    gender: {training: *training}
    race: {tuning: *tuning, perplexity: *perplexity}
    religion: {tuning: *tuning}
    lm_share: 0.5
    controls: true
  06_fact_retrieval: {models: [tiny-bert], methods: [adapter], training: *training, sample: 9}
  07_coreference:
    models: [tiny-gpt2]
    methods: [full, adapter]
    training: {epochs: 1, length: 4, reduction_factor: 12}
    full_length:
      tiny-gpt2: {full: {epochs: 2}, adapter: {epochs: 2, reduction_factor: 12}}
    after_cda: [adapter]
    cda: {training: *training}
  08_hyperparameters:
    models: [tiny-bert]
    methods: [full, adapter]
    training: *training
    rates: {full: [1e-3, 1e+6], adapter: [1e-3, 1e-2]}  # one of them must diverge
    winobias: {learning_rate: {full: [1e-4], adapter: [1e-4, 1e-3]}, epochs: [1, 2]}
    winobias_type: 1
    winobias_training: {epochs: 1}
  09_corpus:
    models: [tiny-gpt2]
    methods: [prompt, adapter]
    more_seeds: [0]
    training: *training
    lm_share: 0.5
    perplexity: *perplexity
  10_sentence_encoders:
    models: [tiny-encoder]
    epochs: 1
    more_seeds: [0]
    candidates: [{anchor_weight: 1}, {anchor_weight: 1, strength: 0.5}]
  12_swap_control: {models: [tiny-gpt2]}
  11_distilled_mirror:
    models: [tiny-bert]
    seeds: [42]
    training: {<<: *training, words: extended}
    real_text_sample: 20
    counter_gap_sample: 4
    behaviours_sample: 2
    perplexity: *perplexity
  13_what_works:
    models: *models
    seeds: [42]
    single_seed: 42
    compared_seeds: [42]
    distilled_seeds: [42]
    strengths: [1]
    methods: [full, prefix, prompt, adapter]
    claim_3: [tiny-gpt2, tiny-bert]
    training: *training
    tuning: *tuning
    distilled: {<<: *training, words: extended}
    once: [self-debias]
    real_text_sample: 20
    counter_gap_sample: 4
    behaviours_sample: 2
    perplexity: *perplexity
  14_other_groups:
    models: [tiny-gpt2]
    seeds: [42]
    single_seed: 42
    biases: [religion]
    training: *training
    tuning: *tuning
    distilled: {<<: *training, words: extended}
    distilled_seeds: [42]
    real_text_sample: 20
    facts_sample: 9
    perplexity: *perplexity
  15_scale:
    models: [tiny-bert]
    budgets: [200, 400, 800]
    controlled_budgets: [800]
    rivals_budget: 400
    distilled_budgets: [800]
    training: {epochs: 1, batch_size: 8, length: 4, reduction_factor: 12}
    distilled: {<<: *training, words: extended}
    real_text_sample: 20
    counter_gap_sample: 4
    behaviours_sample: 2
    perplexity: *perplexity
  16_downstream:
    models: [tiny-bert]
    seeds: [42]
    training: {token_budget: 500, epochs: 1}
    adapter: {token_budget: 800, epochs: 1, batch_size: 8, reduction_factor: 12}
    distilled: {<<: *training, words: extended}
    averaged: {token_budget: 500, epochs: 1}
