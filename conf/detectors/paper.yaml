defaults:
  - gltr
  - openai
  - grover
