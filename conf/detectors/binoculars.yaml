binoculars:
  _target_: biasnews.detectors.zero_shot.Binoculars
  model: ${evaluate.language_model}
  observer: distilbert/distilgpt2  # must share the tokenizer of `model`
