# @package _global_
# The reference study with a quarter of its tokens, a third of its seeds and a smaller scorer.
# Give data.path and scorer.data.path.
defaults:
  - override /scorer: short
  - override /detectors: paper

data:
  path: null
  test_share: 0.25
scorer:
  max_test_articles: 150
label:
  max_articles: null
train:
  max_steps: 128
  validate_every: 64
  validation_articles: 8
generate:
  seeds: 256
  steering_seeds: 32
evaluate:
  perplexity_articles: 32
