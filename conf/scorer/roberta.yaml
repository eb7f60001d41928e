path: null  # a scorer that is already trained; the keys below then play no part
data:  # keys as under `data`
  path: null  # rated or labelled articles; null takes a share of the corpus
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
  min_words: 50
  split_by: cluster
  split_seed: 0
  validation_share: 0.05
  test_share: 0.1
model: FacebookAI/roberta-base
seed: 0
max_tokens: 512  # read from the start of each text
max_articles: null  # per split
epochs: 3
batch_articles: 8
learning_rate: 3.0e-5
head_learning_rate: 1.0e-3
warmup_share: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
dropout: 0.0
