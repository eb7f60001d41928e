defaults:
  - roberta
  - _self_

max_steps: 300
max_windows: 2
