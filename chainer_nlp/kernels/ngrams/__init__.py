"""N-gram language models: cutting text into words, counting, scoring, and ARPA's text."""
