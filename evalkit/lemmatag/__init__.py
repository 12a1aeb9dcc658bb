"""LemmaTag, the joint neural tagger and lemmatizer. Importing `settings` does not import torch."""
