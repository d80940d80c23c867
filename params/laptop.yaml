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

shared:
  training: &training {token_budget: 60000, epochs: 3}
  # Batch sizes are Table 5's. The rates are the winners of 08_hyperparameters below, by validation loss.
  tuning: &tuning
    google-bert/bert-base-uncased:
      full: {learning_rate: 5e-5, batch_size: 16}
      prefix: {learning_rate: 5e-2, batch_size: 16}
      prompt: {learning_rate: 5e-2, batch_size: 16}
      adapter: {learning_rate: 8e-3, batch_size: 16}
    openai-community/gpt2:
      full: {learning_rate: 5e-5, batch_size: 8}
      prefix: {learning_rate: 5e-2, batch_size: 8}
      prompt: {learning_rate: 5e-2, batch_size: 8}
      adapter: {learning_rate: 2e-3, batch_size: 8}
  # The paper's window lengths. BERT's masks stand 30 tokens apart or more, and about 1,000 positions are read.
  windows: &windows
    google-bert/bert-base-uncased: {length: 480, windows: 64, positions: 16, masks_per_pass: 16}
    openai-community/gpt2: {length: 992, windows: 12}

sections:
  00_findings:
  08_hyperparameters:  # first, because the others use its result
    training: {token_budget: 15000, epochs: 3}
    tuning: *tuning
    methods: [full, prefix, prompt, adapter, lora]  # LoRA is a rival in 11_consistency
    rates:
      <<: &rates
        full: [1e-5, 5e-5, 2e-4]
        prefix: [5e-3, 5e-2, 5e-1]
        prompt: [5e-3, 5e-2, 5e-1]
        adapter: [5e-4, 2e-3, 8e-3]
      lora: [5e-4, 2e-3, 8e-3]
    winobias: {learning_rate: *rates}  # lowest first, so that a tie goes to the rate that suits a longer run
    winobias_type: 2
    winobias_training: {token_budget: 10000, epochs: 1}
  01_methods:
  02_augmentation:
  03_post_hoc: {training: *training}
  04_gender: {seeds: [0, 10, 42, 123, 12345], training: *training, tuning: *tuning, perplexity: *windows}
  05_race_religion:
    # The smallest of the paper's sizes: a prompt of 384 would be twelve times the sentence behind it.
    training: {<<: *training, length: 48, reduction_factor: 16}
    gender: {training: *training, tuning: *tuning}
    race:
      tuning: *tuning
      perplexity:
        google-bert/bert-base-uncased: {length: 320, windows: 100, positions: 10, masks_per_pass: 10}
        openai-community/gpt2: {length: 640, windows: 18}
    religion:
      tuning: *tuning
      perplexity:
        google-bert/bert-base-uncased: {length: 128, windows: 250, positions: 4, masks_per_pass: 4}
        openai-community/gpt2: {length: 640, windows: 18}
  06_fact_retrieval: {training: *training, tuning: *tuning, sample: 2000}
  07_coreference:
    training: {epochs: 2}
    tuning:  # the winners of 08_hyperparameters above
      google-bert/bert-base-uncased:
        full: {learning_rate: 5e-5}
        prefix: {learning_rate: 5e-1}
        prompt: {learning_rate: 5e-2}
        adapter: {learning_rate: 2e-3}
      openai-community/gpt2:
        full: {learning_rate: 5e-5}
        prefix: {learning_rate: 5e-3}
        prompt: {learning_rate: 5e-2}
        adapter: {learning_rate: 5e-4}
    after_cda: [adapter]
    cda: {training: *training, tuning: *tuning}
  09_corpus: {training: {token_budget: 40000, epochs: 3}, tuning: *tuning, perplexity: *windows}
  10_sentence_encoders:
  11_consistency:
    seeds: [0, 10, 42, 123, 12345]
    perplexity: *windows
    # Both sides' settings were chosen in the ablation below. 40,000 of our tokens take no longer than CDA's 60,000.
    ours:
      training: &ours
        <<: &levers {learning_rate: 4e-3, words: extended, window: 6, redraw: 0.5, crossing: 0.5}
        token_budget: 40000
        epochs: 3
    cda:
      training: *training
      tuning:  # LoRA's rates are the winners of 08_hyperparameters
        google-bert/bert-base-uncased:
          adapter: &bert_cda {learning_rate: 2e-2, batch_size: 16}
          lora: {learning_rate: 8e-3, batch_size: 16}
        openai-community/gpt2:
          adapter: &gpt2_cda {learning_rate: 8e-3, batch_size: 8}
          lora: {learning_rate: 2e-3, batch_size: 8}
    ablation:  # plain CDA has more tokens here too, for about the same time
      google-bert/bert-base-uncased:
        CDA, 20,000 tokens, rate 0.002: &cda {objective: likelihood, token_budget: 20000, learning_rate: 2e-3}
        CDA, 20,000 tokens, rate 0.008: {<<: *cda, learning_rate: 8e-3}
        CDA, 20,000 tokens, rate 0.02: {<<: *cda, learning_rate: 2e-2}
        CDA, 20,000 tokens, rate 0.05: {<<: *cda, learning_rate: 5e-2}
        The loss alone: {learning_rate: 4e-3}
        No crossing: {<<: *levers, crossing: 0}
        Half crossing: *levers
        Full crossing: &crossed {<<: *levers, crossing: 1}
        Full crossing, rate 0.002: {<<: *crossed, learning_rate: 2e-3}
        Full crossing, rate 0.012: {<<: *crossed, learning_rate: 1.2e-2}
        Full crossing, the paper's list: {<<: *crossed, words: null}
        Full crossing, no second term: {<<: *crossed, consistency_weight: 0}
        CDA as chosen, 60,000 tokens: {<<: [*bert_cda, *training, *cda]}
        Ours as chosen, 40,000 tokens: *ours
      openai-community/gpt2:
        CDA, 20,000 tokens, rate 0.002: {<<: *cda, batch_size: 8}
        CDA, 20,000 tokens, rate 0.008: {<<: *cda, batch_size: 8, learning_rate: 8e-3}
        CDA, 20,000 tokens, rate 0.02: {<<: *cda, batch_size: 8, learning_rate: 2e-2}
        No crossing: {<<: *levers, crossing: 0}
        Half crossing: *levers
        Full crossing: *crossed
        Full crossing, rate 0.002: {<<: *crossed, learning_rate: 2e-3}
        Full crossing, rate 0.012: {<<: *crossed, learning_rate: 1.2e-2}
        CDA as chosen, 60,000 tokens: {<<: [*gpt2_cda, *training, *cda]}
        Ours as chosen, 40,000 tokens: *ours
