openai:
  _target_: biasnews.detectors.classifier.Classifier
  model: openai-community/roberta-base-openai-detector
  machine_label: Fake
