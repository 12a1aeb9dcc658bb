"""Edits: rules that turn a form into its lemma, and that carry over to other forms."""

from difflib import SequenceMatcher
from typing import NamedTuple

ANY = "\0"
"""In a pattern, any one character. In a replacement, the next character that the pattern's `ANY` took.
Readers refuse it, so no word holds it."""
_LONGEST_ALIGNED = 100  # alignment is quadratic, and longer tokens are not words
N_CASINGS = 3
"""How many spellings `casings` gives."""
N_CAPITALISATIONS = 4
"""How many kinds of form `evalkit.corpora.shapes.capitalisation` tells apart."""


class Edit(NamedTuple):
    """An edit tree (Chrupała 2008), flattened.

    Only the root of such a tree matches a stem of any length; its subtrees see a head and a tail of
    fixed lengths. So the tree equals a pattern and a replacement for each end of the word.
    """

    head: str
    new_head: str
    tail: str
    new_tail: str
    has_stem: bool = True
    """Without a stem, `tail` is the whole form, as in *went* to *go*."""

    def apply(self, form: str) -> str | None:
        """The lemma, or None if the edit does not fit the form."""
        end = len(form) - len(self.tail)
        if end < len(self.head) or (end > len(self.head)) != self.has_stem:
            return None
        head = _rewrite(form[: len(self.head)], self.head, self.new_head)
        tail = _rewrite(form[end:], self.tail, self.new_tail)
        return None if head is None or tail is None else head + form[len(self.head) : end] + tail

    @property
    def patterns(self) -> tuple[str, str, str, str]:
        """The pattern and the replacement of the head, then those of the tail."""
        return self.head, self.new_head, self.tail, self.new_tail

    @property
    def label(self) -> str:
        """The edit as one string, which `from_label` reads."""
        return "\t".join(self.patterns if self.has_stem else (self.tail, self.new_tail))

    @classmethod
    def from_label(cls, label: str) -> "Edit":
        """The edit that has this `label`."""
        parts = label.split("\t")
        if len(parts) == 2:
            tail, new_tail = parts
            return cls("", "", tail, new_tail, has_stem=False)
        head, new_head, tail, new_tail = parts[:4]
        return cls(head, new_head, tail, new_tail)


IDENTITY = Edit("", "", "", "")


def edit_tree(form: str, lemma: str) -> Edit:
    """Keep the longest common substring, and align what is left on either side in the same way."""
    start, lemma_start, size = _longest_common(form, lemma)
    if not size:
        return Edit("", "", form, lemma, has_stem=False)
    head = _align(form[:start], lemma[:lemma_start])
    return Edit(*head, *_align(form[start + size :], lemma[lemma_start + size :]))


def affix_edit(form: str, lemma: str) -> Edit:
    """The tuple of Gesmundo and Samardžić (2012): cut so many characters from each end, and add these."""
    start, lemma_start, size = _longest_common(form, lemma)
    if not size:
        return Edit("", "", ANY * len(form), lemma, has_stem=False)
    cut = len(form) - start - size
    return Edit(ANY * start, lemma[:lemma_start], ANY * cut, lemma[lemma_start + size :])


def casings(form: str) -> tuple[str, str, str]:
    """The spellings of a form to which an edit may be applied."""
    return form.lower(), form.capitalize(), form


def best_casing(form: str, lemma: str) -> int:
    """Which of the form's casings is nearest to the lemma; the first, if several are."""
    if form.islower() and lemma.islower():
        return 0
    sizes = [size for _, _, size in (_longest_common(spelling, lemma) for spelling in casings(form))]
    return sizes.index(max(sizes))


def _longest_common(form: str, lemma: str) -> tuple[int, int, int]:
    """The longest common substring: where it starts in the form and in the lemma, and its length."""
    shared = 0
    for a, b in zip(form, lemma, strict=False):
        if a != b:
            break
        shared += 1
    # Most lemmas share most of their start with the form, and then nothing longer can follow.
    if 2 * shared >= min(len(form), len(lemma)) or max(len(form), len(lemma)) > _LONGEST_ALIGNED:
        return 0, 0, shared
    return SequenceMatcher(None, form, lemma, autojunk=False).find_longest_match()


def _align(old: str, new: str) -> tuple[str, str]:
    """A pattern for `old` and a replacement that gives `new`, with `ANY` for the characters that they share."""
    start, new_start, size = _longest_common(old, new)
    if not size:
        return old, new
    left_pattern, left_replacement = _align(old[:start], new[:new_start])
    right_pattern, right_replacement = _align(old[start + size :], new[new_start + size :])
    return left_pattern + ANY * size + right_pattern, left_replacement + ANY * size + right_replacement


def _rewrite(text: str, pattern: str, replacement: str) -> str | None:
    if any(wanted not in (ANY, found) for wanted, found in zip(pattern, text, strict=True)):
        return None
    taken = (found for wanted, found in zip(pattern, text, strict=True) if wanted == ANY)
    return "".join(next(taken) if character == ANY else character for character in replacement)
