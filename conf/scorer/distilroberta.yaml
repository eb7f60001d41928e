defaults:
  - roberta
  - _self_

model: distilbert/distilroberta-base
learning_rate: 8.0e-5
max_windows: 2
batch_articles: 8
frozen_share: 0.17
