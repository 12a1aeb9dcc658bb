"""A tokenizer that learns a corpus's conventions: its tokens, its sentences and its multiword tokens.

A text passes through these steps, which `pipeline` joins:

1. `typesetting` and `characters` see through how it was typed or printed.
2. `pieces` cuts it wherever a token could end.
3. `tokens` joins the pieces into tokens. `token_rules` gives the default, and a `classifier` corrects it.
4. `sentences` joins the tokens into sentences in the same way, over `sentence_rules`.
5. `multiwords` splits tokens into words: known ones as the corpus does, and new ones by `analogy`.
"""

from evalkit.tokenizer.examples import Example
from evalkit.tokenizer.pipeline import Segmentation, Tokenizer

__all__ = ["Example", "Segmentation", "Tokenizer"]
