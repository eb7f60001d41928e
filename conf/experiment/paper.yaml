# @package _global_
# The paper's sizes, for its corpus of about 140,000 articles. Give data.path and scorer.data.path.
data:
  path: null
  validation_share: 0.01
  test_share: 0.11  # 5,000 test articles for the smaller side
label:
  max_articles: null
train:
  max_steps: null
  selection: all
  batch_tokens: 32768
  momentum: 0.9
  validate_every: 200
  validation_articles: 200
generate:
  seeds: 5000
  max_tokens: 1024
evaluate:
  perplexity_articles: 5000
  granularity_articles: 5000
bench:
  pairs: {train: 5000, validation: 1000, test: 5000}
  full_pairs: 1000
  unseen_pairs: 1000
  reworked_pairs: 1000
