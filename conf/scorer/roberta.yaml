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
cloze: This article was written from a _ point of view.  # ends each window, with _ masked; or null
max_windows: 8  # per text, spread evenly over a longer one; null reads all of it
max_articles: null  # per split
max_test_articles: 300  # per held-out split and kind of label
unseen_share: 0.12  # of outlets, kept out of training to test on; needs ten outlets
rated_share: 0.45  # of training windows, where there are both ratings and class labels
epochs: 5  # windows drawn per training article, on average
max_steps: 640
batch_articles: 12
frozen_share: 0.67  # of the layers, from the bottom
learning_rate: 4.0e-5  # of the top layer
layer_decay: 0.9  # each layer's rate over that of the one above
head_learning_rate: 5.0e-4
momentum: 0.9
warmup_share: 0.06
weight_decay: 0.01
max_grad_norm: 1.0
dropout: 0.0
