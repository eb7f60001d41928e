top_p: 1.0
top_k: null
temperature: 0.0
