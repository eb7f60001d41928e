# @package _global_
# Does slant grow with size?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: distilgpt2,gpt2,gpt2-medium
      side: left,right
