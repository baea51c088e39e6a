"""Blind human studies: their designs, their store and their statistics."""
