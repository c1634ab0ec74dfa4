"""Training a user's Chain on examples of any kind."""
