top_p: 1.0
top_k: 40
temperature: 1.0
