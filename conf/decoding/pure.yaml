top_p: 1.0
top_k: null
temperature: 1.0
