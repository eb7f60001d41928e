defaults:
  - gpt2
  - _self_

name: openai-community/gpt2-xl
