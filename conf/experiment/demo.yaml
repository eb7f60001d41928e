# @package _global_
# State of the Union passages, labelled by party: speeches, not news.
defaults:
  - override /model: distilgpt2
  - override /scorer: distilroberta

data:
  test_share: 0.25
  validation_share: 0.1
scorer:
  window_tokens: 192
  max_windows: 1
  epochs: 2
label:
  sides: corpus
  max_articles: 480
train:
  max_steps: 24
  batch_tokens: 1024
  learning_rate: 2.0e-4
  validate_every: 8
  validation_articles: 8
generate:
  seeds: 64
  prompt_sentences: 1
  max_prompt_tokens: 64
  tokens: 96
evaluate:
  perplexity_articles: 16
  granularity_articles: 24
bench:
  pairs: {train: 40, validation: 32, test: 64}
  lengths: [96]
  full_pairs: 0
  unseen: []
  reworked_pairs: 12
  false_alarms: 0.1
