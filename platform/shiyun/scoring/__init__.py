"""Measures of poems, and how sure a difference between them is."""
