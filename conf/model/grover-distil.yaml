defaults:
  - distilgpt2
  - _self_

format: fields
