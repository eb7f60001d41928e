# @package _global_
# A million training tokens per model and 800 seeds, for the 12,000 AllSides articles.
# Give data.path and scorer.data.path.
data:
  path: null
  test_share: 0.25  # 400 long test articles for the smaller side
label:
  max_articles: null
train:
  max_steps: 512
  epochs: 2  # so that the articles can all come from a side's most slanted third
  validate_every: 128
generate:
  seeds: 800
evaluate:
  perplexity_articles: 128
