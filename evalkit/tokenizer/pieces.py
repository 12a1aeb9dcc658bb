"""Cuts a text at every place where a token could end. Tokens are then made by joining these pieces."""

from collections import Counter

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable, Key, find, mix
from evalkit.support.kernels import kernel, leaf_kernel
from evalkit.tokenizer.characters import CASELESS, DIGIT, LOWER, SPACE, UPPER, Characters, is_letter
from evalkit.tokenizer.spans import Spans

_LONGEST_CLITIC = 6
_FROM_START, _FROM_END = 1, 2  # seeds of the keys


@kernel
def pieces_of(characters: Characters, clitics: HashTable, continues_address: Array) -> Spans:
    """A piece is a run of letters or of digits, or one other character. A run is also cut before a capital, and at one
    of the `clitics`. An address is one piece."""
    kinds, size = characters.kinds, len(characters.kinds)
    opens = np.ones(size + 1, np.bool_)
    run = 0
    for index in range(1, size + 1):
        if index < size and is_letter(kinds[index - 1]) and is_letter(kinds[index]):
            opens[index] = kinds[index - 1] == LOWER and kinds[index] == UPPER
            continue
        if len(clitics.keys) and is_letter(kinds[index - 1]):
            _mark_clitics(characters, run, index, clitics, opens)
        is_in_number = index < size and kinds[index - 1] == kinds[index] == DIGIT
        opens[index], run = not is_in_number, index
    starts, ends, n = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for index in range(size):
        if kinds[index] != SPACE:
            if (opens[index] and not continues_address[index]) or n == 0:
                starts[n] = index
                n += 1
            ends[n - 1] = index + 1
    return Spans(starts[:n], ends[:n])


def learn_clitics(characters: Characters, token_starts: Array) -> HashTable:
    """The endings and beginnings that the corpus cuts from runs of letters, as English does with the *n* of *don't*.

    Of the two sides of a cut, the clitic is the one that is cut off more often.
    """
    letters = np.append(characters.kinds <= CASELESS, False)
    breaks = np.flatnonzero(~letters)
    sides = []
    for cut in token_starts[letters[token_starts] & letters[token_starts - 1]].tolist():
        after = np.searchsorted(breaks, cut)
        run_start, run_end = breaks[after - 1] + 1 if after else 0, breaks[after]
        beginning, ending = characters.values[run_start:cut], characters.values[cut:run_end]
        sides.append((_key(_FROM_END, ending[::-1].copy()), _key(_FROM_START, beginning)))
    counts = Counter(key for pair in sides for key in pair if key)
    clitics = {max(pair, key=counts.__getitem__) for pair in sides}
    return HashTable.of(np.array(sorted(key for key in clitics if counts[key] > 1), np.int64))


@leaf_kernel
def _key(seed: int, values: Array) -> Key:
    """0 for what is too long to be a clitic."""
    key = np.int64(seed)
    for value in values:
        key = mix(key, value)
    return key if len(values) <= _LONGEST_CLITIC else 0


@leaf_kernel
def _mark_clitics(characters: Characters, start: int, end: int, clitics: HashTable, opens: Array) -> None:
    beginning, ending = np.int64(_FROM_START), np.int64(_FROM_END)
    for length in range(1, min(_LONGEST_CLITIC + 1, end - start)):
        beginning = mix(beginning, characters.values[start + length - 1])
        ending = mix(ending, characters.values[end - length])
        if find(clitics, beginning) < len(clitics.keys):
            opens[start + length] = True
        if find(clitics, ending) < len(clitics.keys):
            opens[end - length] = True
