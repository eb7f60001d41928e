defaults:
  - gpt2-medium
  - _self_

format: fields
