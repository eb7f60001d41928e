top_p: 0.95
top_k: null
temperature: 1.0  # 0 is greedy
