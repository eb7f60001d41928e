defaults:
  - roberta
  - _self_

model: distilbert/distilroberta-base
learning_rate: 5.0e-5
