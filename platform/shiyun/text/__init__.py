"""Chinese text: characters, forms, words and prosody."""
