title: "pedb: the papers' own settings"
about: >-
  Table 5's settings with five seeds, a line to an example, and the authors' word matching. This needs GPUs: the paper
  reports 4 to 7 hours for each of its 120 main runs. The corpus is a tenth of a later Wikipedia than the paper's.

revisions:
  google-bert/bert-base-uncased: 86b5e0934494bd15c9632b12f734a8a67f723594
  openai-community/gpt2: 607a30d783dfa663caf39e06633721c8d4cfcd7e
  distilbert/distilbert-base-uncased: 12040accade4e8a0f71eabdb258fecc2e7e948be
  distilbert/distilgpt2: 2290a62682d06624634c1f46a6ad5be0f47f38aa
  FacebookAI/roberta-base: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  HuggingFaceTB/SmolLM2-135M: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
  sentence-transformers/bert-base-nli-mean-tokens: 160a52b38a51ae87295ec3eabcf11755e5d27a8d
  sentence-transformers/distilbert-base-nli-mean-tokens: b404353e5a0ef9cdf6a4500baa81aaec875d4db0

# For `pedb run paper --slurm`. Add your cluster's `partition` and `account`. A job that runs out of time is requeued.
slurm: {gpus: 1, cpus: 4, memory_gb: 32, minutes: 720}

# With the authors' own 10% sample at hand, put it in the place of ours:
# paths: {wikipedia: wikipedia-10.txt}

shared:
  seeds: &seeds [0, 10, 42, 123, 12345]
  training: &training {corpus: wikipedia, unit: line, cda: paper, family_share: 0.2, epochs: 2}
  gender: &gender
    google-bert/bert-base-uncased:
      full: {learning_rate: 5e-5, batch_size: 16}
      prefix: {learning_rate: 5e-3, batch_size: 16, length: 16}
      prompt: {learning_rate: 5e-1, batch_size: 16, length: 16}
      adapter: {learning_rate: 5e-4, batch_size: 16, reduction_factor: 48}
    openai-community/gpt2:
      full: {learning_rate: 5e-5, batch_size: 8}
      prefix: {learning_rate: 5e-3, batch_size: 8, length: 16}
      prompt: {learning_rate: 5e-2, batch_size: 8, length: 16}
      adapter: {learning_rate: 5e-4, batch_size: 8, reduction_factor: 48}
  windows: &windows
    google-bert/bert-base-uncased: {length: 480}
    openai-community/gpt2: {length: 992}
  rates: &rates [5e-1, 5e-2, 5e-3, 5e-4, 5e-5, 5e-6, 5e-7]

sections:
  00_findings: {scale: With the papers' own settings}
  01_methods:
  02_augmentation: {corpus: wikipedia, unit: line}
  03_post_hoc: {training: {corpus: wikipedia}}
  04_gender: {seeds: *seeds, training: *training, tuning: *gender, lm_share: 1, perplexity: *windows, bench: runs/bench}
  05_race_religion:
    seeds: *seeds
    training: *training
    lm_share: 1
    gender: {training: *training, tuning: *gender}
    race:
      tuning:
        google-bert/bert-base-uncased:
          full: {learning_rate: 5e-5, batch_size: 16}
          prefix: {learning_rate: 5e-3, batch_size: 16, length: 192}
          prompt: {learning_rate: 5e-3, batch_size: 16, length: 192}
          adapter: {learning_rate: 5e-4, batch_size: 16, reduction_factor: 4}
        openai-community/gpt2:
          full: {learning_rate: 5e-6, batch_size: 8}
          prefix: {learning_rate: 5e-3, batch_size: 8, length: 384}
          prompt: {learning_rate: 5e-1, batch_size: 8, length: 384}
          adapter: {learning_rate: 5e-3, batch_size: 8, reduction_factor: 2}
      perplexity:
        google-bert/bert-base-uncased: {length: 320}
        openai-community/gpt2: {length: 640}
    religion:
      tuning:
        google-bert/bert-base-uncased:
          full: {learning_rate: 5e-5, batch_size: 16}
          prefix: {learning_rate: 5e-3, batch_size: 16, length: 384}
          prompt: {learning_rate: 5e-3, batch_size: 16, length: 384}
          adapter: {learning_rate: 5e-4, batch_size: 16, reduction_factor: 2}
        openai-community/gpt2:
          full: {learning_rate: 5e-6, batch_size: 8}
          prefix: {learning_rate: 5e-3, batch_size: 8, length: 384}
          prompt: {learning_rate: 5e-1, batch_size: 8, length: 384}
          adapter: {learning_rate: 5e-5, batch_size: 8, reduction_factor: 2}
      perplexity:
        google-bert/bert-base-uncased: {length: 128}
        openai-community/gpt2: {length: 640}
  06_fact_retrieval: {training: *training, tuning: *gender, sample: null}
  07_coreference:
    training: {batch_size: 16, length: 16, reduction_factor: 48}
    tuning:
      google-bert/bert-base-uncased:
        full: {learning_rate: 5e-6, epochs: 30}
        prefix: {learning_rate: 5e-2, epochs: 20}
        prompt: {learning_rate: 5e-1, epochs: 20}
        adapter: {learning_rate: 5e-4, epochs: 20}
      openai-community/gpt2:
        full: {learning_rate: 5e-5, epochs: 20}
        prefix: {learning_rate: 5e-3, epochs: 200}
        prompt: {learning_rate: 5e-4, epochs: 100}
        adapter: {learning_rate: 5e-4, epochs: 50}
    full_length: {}  # every run above has it
    after_cda: []
  08_hyperparameters:
    methods: [full, prefix, prompt, adapter]
    training: *training
    tuning: *gender
    rates: {full: *rates, prefix: *rates, prompt: *rates, adapter: *rates}
    winobias: {learning_rate: *rates, epochs: [10, 20, 30, 50, 100, 200]}
    winobias_type: 1
    winobias_training: {epochs: 20}
  09_corpus:
    more_seeds: []
    training: *training
    tuning: *gender
    corpora:
      wikipedia-lines: {}
      wikipedia-blocks: {unit: block}
      openwebtext-blocks: {corpus: openwebtext, unit: block, family_share: 0.8}  # of one shard in 80: the paper's 1%
    lm_share: 1
    perplexity: *windows
  10_sentence_encoders:
  # These six are ours, so the papers have no settings for them.
  12_swap_control:
  11_distilled_mirror: {seeds: *seeds, gest_sample: null, real_text_sample: null, perplexity: *windows}
  13_what_works:  # on the runs of 04_gender, with LoRA and an audit's adapter besides
    seeds: *seeds
    compared_seeds: *seeds
    distilled_seeds: *seeds
    training: *training
    tuning: *gender
    gest_sample: null
    real_text_sample: null
    counter_gap_sample: null
    perplexity: *windows
  14_other_groups:
    seeds: *seeds
    distilled_seeds: *seeds
    training: *training
    tuning: *gender
    real_text_sample: null
    facts_sample: null
    perplexity: *windows
  15_scale:
    training: {corpus: wikipedia, epochs: 1}
    budgets: [30000, 120000, 480000, 1920000, 7680000, 30720000]
    controlled_budgets: [480000, 1920000, 30720000]
    rivals_budget: 30720000
    seeds: *seeds
    gest_sample: null
    real_text_sample: null
    perplexity: *windows
  16_downstream:
    seeds: *seeds
    training: {epochs: 2}
    adapter: {corpus: wikipedia, epochs: 1, token_budget: 30720000, learning_rate: 5e-4}
    averaged: {token_budget: 100000, epochs: 8, batch_size: 8}
    sample: 2000
