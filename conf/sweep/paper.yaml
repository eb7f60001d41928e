# @package _global_
# The paper's GPT-2 and GROVER-style models, one of each per side.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: paper
      model: gpt2,grover-base
      side: left,right
