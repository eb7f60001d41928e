name: openai-community/gpt2  # any causal language model: a Hub name or a folder
context: 1024  # tokens per window, if the model can read that many
format: plain  # the body alone; or fields, as in GROVER: domain, date, authors, headline and body
