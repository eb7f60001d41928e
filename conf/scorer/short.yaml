defaults:
  - roberta
  - _self_

model: FacebookAI/roberta-base
frozen_share: 0.34
learning_rate: 5.0e-5
max_steps: 300
max_windows: 2
