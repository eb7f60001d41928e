# @package _global_
# Optuna minimises validation perplexity. Needs the `search` extra; run it with `biasnews finetune`.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    direction: minimize
    n_trials: 12
    n_jobs: 1
    sampler:
      seed: 0
    params:
      train.learning_rate: tag(log, interval(2e-5, 5e-4))
      train.warmup_share: choice(0.0, 0.05, 0.2)
