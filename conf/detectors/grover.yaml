grover:
  _target_: biasnews.detectors.grover.Grover
  learns: after_grover  # starts from the GROVER-style generators of the sweep
  language_weight: 0.5
  training:
    epochs: 1
    batch_pairs: 4
    learning_rate: 5.0e-5
    head_learning_rate: 1.0e-3
    warmup_share: 0.1
    weight_decay: 0.01
    max_grad_norm: 1.0
    dropout: 0.0
    seed: 0
