side: right
seed: 0
output_dir: outputs
data:
  columns: {}
  class_indices: null
  date_order: null
  encoding: null
  quotes: true
  path:
  - allsides.parquet
  min_words: 50
  split_by: auto
  split_seed: 0
  validation_share: 0.05
  test_share: 0.25
  scorer_share: 0.48
scorer:
  learning_rate: 5.0e-05
  momentum: 0.9
  warmup_share: 0.06
  weight_decay: 0.01
  max_grad_norm: 1.0
  dropout: 0.0
  path: null
  data:
    columns: {}
    class_indices: null
    date_order: null
    encoding: null
    quotes: true
    path:
    - adfontes_train.csv
    - allsides.parquet
    min_words: 50
    split_by: auto
    split_seed: 0
    validation_share: 0.12
    test_share: 0.06
  model: FacebookAI/roberta-base
  seed: 0
  window_tokens: 256
  cloze: This article was written from a _ point of view.
  max_windows: 2
  max_articles: null
  max_test_articles: 150
  unseen_share: 0.12
  rated_share: 0.45
  frozen_share: 0.34
  layer_decay: 0.9
  max_steps: 300
  epochs: 5
  batch_articles: 12
  head_learning_rate: 0.0005
label:
  max_articles: null
  sides: score
  neutral_band: 0.0
model:
  name: openai-community/gpt2
  context: 1024
  format: fields
train:
  learning_rate: 0.0001
  momentum: 0.5
  warmup_share: 0.05
  weight_decay: 0.01
  max_grad_norm: 1.0
  dropout: 0.0
  max_steps: 128
  epochs: 1
  batch_tokens: 2048
  selection: most_slanted
  skip_share: 0.0
  embeddings: true
  lora_rank: null
  validate_every: 64
  validation_articles: 8
decoding:
  top_p: 0.95
  top_k: null
  temperature: 1.0
generate:
  seeds: 256
  prompt_sentences: 2
  max_prompt_tokens: 96
  tokens: 192
  max_tokens: null
  mode: continue
  rework_sentences: 4
  rework_tokens: 48
  steering_seeds: 32
  steering_domains: null
evaluate:
  perplexity_articles: 32
  resamples: 2000
  language_model: openai-community/gpt2
  granularity_articles: 64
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
hardware:
  accelerator: cpu
  devices: 1
  strategy: ddp
  precision: bf16
  micro_batch_tokens: auto
  sample_batch: auto
  activation_checkpointing: false
  parallel_jobs: 1
  checkpoint_seconds: 180.0
tracking:
  mode: auto
  project: biasnews
  entity: null
  group: model-side-43c9dc
  tags: []
  upload_samples: false
