"""Swap retrieval: given a photo of a dog and "− dog + cat", find cats in the same situation."""
