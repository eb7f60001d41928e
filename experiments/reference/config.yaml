data:
  path: allsides.parquet
  columns:
    id: auto
    headline: auto
    body: auto
    domain: auto
    date: auto
    authors: auto
    bias: auto
    leaning: auto
    group: auto
  class_indices: null
  date_order: null
  encoding: null
  quotes: true
  min_words: 50
  split_by: auto
  split_seed: 0
  validation_share: 0.05
  test_share: 0.25
  scorer_share: 0.48
scorer:
  path: null
  data:
    path:
    - adfontes_train.csv
    - allsides.parquet
    columns:
      id: auto
      headline: auto
      body: auto
      domain: auto
      date: auto
      authors: auto
      bias: auto
      leaning: auto
      group: auto
    class_indices: null
    date_order: null
    encoding: null
    quotes: true
    min_words: 50
    split_by: auto
    split_seed: 0
    validation_share: 0.12
    test_share: 0.06
  model: FacebookAI/roberta-large
  seed: 0
  window_tokens: 256
  cloze: This article was written from a _ point of view.
  max_windows: 8
  max_articles: null
  max_test_articles: 300
  unseen_share: 0.12
  rated_share: 0.45
  epochs: 5
  max_steps: 640
  batch_articles: 12
  frozen_share: 0.67
  learning_rate: 4.0e-05
  layer_decay: 0.9
  head_learning_rate: 0.0005
  momentum: 0.9
  warmup_share: 0.06
  weight_decay: 0.01
  max_grad_norm: 1.0
  dropout: 0.0
model:
  name: openai-community/gpt2
  context: 1024
  format: plain
decoding:
  top_p: 0.95
  top_k: null
  temperature: 1.0
detectors:
  gltr:
    _target_: biasnews.detectors.zero_shot.Gltr
    model: openai-community/gpt2
  openai:
    _target_: biasnews.detectors.classifier.Classifier
    model: openai-community/roberta-base-openai-detector
    machine_label: Fake
  grover:
    _target_: biasnews.detectors.grover.Grover
    learns: after_grover
    language_weight: 0.5
    training:
      epochs: 1
      batch_pairs: 4
      learning_rate: 5.0e-05
      head_learning_rate: 0.001
      warmup_share: 0.1
      weight_decay: 0.01
      max_grad_norm: 1.0
      dropout: 0.0
      seed: 0
  likelihood:
    _target_: biasnews.detectors.zero_shot.Likelihood
    model: openai-community/gpt2
  logrank:
    _target_: biasnews.detectors.zero_shot.LogRank
    model: openai-community/gpt2
  lrr:
    _target_: biasnews.detectors.zero_shot.Lrr
    model: openai-community/gpt2
  entropy:
    _target_: biasnews.detectors.zero_shot.Entropy
    model: openai-community/gpt2
  fast-detectgpt:
    _target_: biasnews.detectors.zero_shot.FastDetectGpt
    model: openai-community/gpt2
  binoculars:
    _target_: biasnews.detectors.zero_shot.Binoculars
    model: openai-community/gpt2
    observer: distilbert/distilgpt2
  roberta:
    _target_: biasnews.detectors.classifier.TunedClassifier
    learns: true
    model: openai-community/roberta-base-openai-detector
    machine_label: Fake
    training:
      epochs: 1
      batch_pairs: 4
      learning_rate: 2.0e-05
      head_learning_rate: 2.0e-05
      warmup_share: 0.1
      weight_decay: 0.01
      max_grad_norm: 1.0
      dropout: 0.0
      seed: 0
  tfidf:
    _target_: biasnews.detectors.tfidf.Tfidf
    learns: true
    regularisation: 0.1
  length:
    _target_: biasnews.detectors.nulls.Length
  formatting:
    _target_: biasnews.detectors.nulls.Formatting
hardware:
  accelerator: auto
  devices: 1
  strategy: ddp
  precision: auto
  micro_batch_tokens: auto
  sample_batch: auto
  activation_checkpointing: false
  parallel_jobs: 1
  checkpoint_seconds: 180
tracking:
  mode: auto
  project: biasnews
  entity: null
  group: null
  tags: []
  upload_samples: false
side: left
seed: 0
output_dir: outputs
label:
  max_articles: null
  sides: score
  neutral_band: 0.0
train:
  max_steps: 512
  epochs: 2
  batch_tokens: 2048
  selection: most_slanted
  skip_share: 0.0
  learning_rate: 0.0001
  momentum: 0.5
  warmup_share: 0.05
  weight_decay: 0.01
  max_grad_norm: 1.0
  dropout: 0.0
  embeddings: true
  lora_rank: null
  validate_every: 128
  validation_articles: 16
generate:
  seeds: 800
  prompt_sentences: 2
  max_prompt_tokens: 96
  tokens: 192
  max_tokens: null
  mode: continue
  rework_sentences: 4
  rework_tokens: 48
  steering_seeds: 64
  steering_domains: null
evaluate:
  perplexity_articles: 128
  granularity_articles: 64
  resamples: 2000
  language_model: openai-community/gpt2
bench:
  pairs:
    train: 500
    validation: 200
    test: 520
  lengths:
  - 50
  - 200
  full_pairs: 64
  full_tokens: 768
  unseen:
  - HuggingFaceTB/SmolLM2-135M
  unseen_pairs: 100
  reworked_pairs: 100
  false_alarms: 0.05
  seed: 0
