roberta:
  _target_: biasnews.detectors.classifier.TunedClassifier
  learns: true
  model: openai-community/roberta-base-openai-detector  # any classifier or encoder to start from
  machine_label: Fake  # LABEL_1 for a plain encoder
  training:
    epochs: 1
    batch_pairs: 4
    learning_rate: 2.0e-5
    head_learning_rate: 2.0e-5
    warmup_share: 0.1
    weight_decay: 0.01
    max_grad_norm: 1.0
    dropout: 0.0
    seed: 0
