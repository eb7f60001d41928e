defaults:
  - gpt2-xl
  - _self_

format: fields
