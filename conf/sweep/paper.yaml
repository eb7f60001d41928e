# @package _global_
# The paper's GPT-2 models, one per side.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: paper
      side: left,right
