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
train:
  max_steps: 40
  batch_tokens: 1024
  validate_every: 20
generate:
  seeds: 96
  prompt_sentences: 1
  max_prompt_tokens: 64
  tokens: 96
