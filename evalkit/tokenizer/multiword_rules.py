"""How a multiword token becomes its words, as a rule that other tokens can follow too."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

from evalkit.support import typography

_INVISIBLE = (
    "\u00ad\u034f\u061c\u200e\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"  # but no joiners, which spell
)
_UNSEEN = re.compile(f"[{_INVISIBLE}{re.escape(typography.EDITORIAL_BRACKETS)}]")
_LOOK_ALIKES = {"İ": "i", **dict.fromkeys(typography.APOSTROPHES, "'"), **dict.fromkeys(typography.HYPHENS, "-")}
_LOOK_ALIKE = re.compile(f"[{re.escape(''.join(_LOOK_ALIKES))}]")


class Rule(NamedTuple):
    """A token is `prefix`, a stem and `suffix`. Its words are `before`, the stem and `after`, with tabs between them.

    The word that has the stem is the host, and the others are clitics. Latin *armaque* has `("", "que", "", "\\tque")`.
    """

    prefix: str
    suffix: str
    before: str
    after: str

    def words(self, token: str) -> list[str]:
        """The words of a token that the rule fits. The stem keeps its spelling."""
        return (self.before + token[len(self.prefix) : len(token) - len(self.suffix)] + self.after).split("\t")

    def host(self, token: str) -> str:
        """The one of those words that has the stem."""
        return self.words(token)[self.before.count("\t")]

    def spelled(self, form: str, token: str) -> list[str]:
        """The words of a form, with its capitals and apostrophes as far as possible. `token` is the form made plain."""
        words = self.words(token)
        if form == token:
            return words
        form = _composed(form)
        if len(form) != len(token):
            return words
        if "".join(words) == token:
            return [form[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]
        first, *rest = self.words(form)
        if form.isupper() and len(form) > 1:
            return [word.upper() for word in (first, *rest)]
        return [first[:1].upper() + first[1:] if form[0].isupper() else first, *rest]


def plain(forms: Sequence[str]) -> list[str]:
    """The forms in lower case, with one kind of apostrophe and hyphen, and without brackets or invisible marks."""
    lines = _LOOK_ALIKE.sub(lambda found: _LOOK_ALIKES[found[0]], _composed("\n".join(forms))).lower()
    return lines.encode(errors="replace").decode().split("\n") if forms else []  # a lone surrogate becomes "?"


def learn_rules(words_of: Mapping[str, Sequence[str]]) -> dict[str, Rule]:
    """The rule of each token. Any of its words could be the host, so take the rule that most other tokens could have
    too, or else the one with the longest stem."""
    possible = {token: list(_possible_rules(token, words)) for token, words in words_of.items()}
    votes = Counter(rule for rules in possible.values() for rule in rules)
    return {
        token: max(rules, key=lambda rule: (votes[rule], -len(rule.prefix + rule.suffix)))
        for token, rules in possible.items()
    }


def _possible_rules(token: str, words: Sequence[str]) -> Iterator[Rule]:
    """A rule for each word as the host. The stem is the longest stretch that it shares with the token."""
    joined, offset = "\t".join(words), 0
    matcher = SequenceMatcher(None, token, joined, autojunk=False)
    for word in words:
        in_token, in_words, size = matcher.find_longest_match(0, len(token), offset, offset + len(word))
        yield Rule(token[:in_token], token[in_token + size :], joined[:in_words], joined[in_words + size :])
        offset += len(word) + 1


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", _UNSEEN.sub("", typography.with_plain_elision(text)))
