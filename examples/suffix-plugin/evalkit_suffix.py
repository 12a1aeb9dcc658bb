from collections import Counter, defaultdict
from dataclasses import dataclass

import evalkit


@dataclass(frozen=True)
class Suffix(evalkit.SimpleTagger):
    """The most frequent tag of the words that end alike."""

    name = "suffix"
    length: int = 4

    def train(self, sentences: list[list[str]], tags: list[list[str]]) -> dict[str, str]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for words, own in zip(sentences, tags, strict=True):
            for word, tag in zip(words, own, strict=True):
                counts[word[-self.length :]][tag] += 1
                counts[""][tag] += 1
        return {suffix: seen.most_common(1)[0][0] for suffix, seen in counts.items()}

    def tag(self, learned: dict[str, str], words: list[str]) -> list[str]:
        return [learned.get(word[-self.length :], learned[""]) for word in words]
