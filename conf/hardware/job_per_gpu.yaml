defaults:
  - auto
  - _self_

accelerator: gpu
parallel_jobs: auto
