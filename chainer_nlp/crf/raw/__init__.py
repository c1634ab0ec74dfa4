"""Raw text in, tokens and entities out."""
