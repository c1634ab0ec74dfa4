"""What a tagger can be told besides its labelled sentences."""
