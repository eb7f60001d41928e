"""From files to clean, split articles, and from articles to tokens."""
