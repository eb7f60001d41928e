defaults:
  - gpt2
  - _self_

format: fields
