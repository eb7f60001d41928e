defaults:
  - gltr
  - openai
