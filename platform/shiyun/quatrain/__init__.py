"""Vernacular paragraphs to classical quatrains, learned with no parallel text."""
