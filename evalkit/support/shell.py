"""Commands for people to paste. A report is often read on another system than it was made on, so they are written in
the syntax that sh, cmd.exe and PowerShell have in common."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN = re.compile(r"[\w./+-][\w./+:=@-]*")  # not the comma, with which PowerShell makes a list
_ACTS_IN_DOUBLE_QUOTES = re.compile(r'["“”„`\x00-\x1f]|\$[^\s\\/.,]|%.*%|\\$')
_ACTS_ONLY_IN_SH = re.compile(r"!|\\[\\$]")
_ACTS_IN_CMD = re.compile(r'["&|<>^%\x00-\x1f]')


def command(words: Iterable[object]) -> str:
    """These words as one line, in which each stays one argument."""
    return " ".join(quoted(str(word)) for word in words)


def quoted(word: str) -> str:
    """One argument. The few that no spelling gives to all three shells are written for this system's."""
    is_windows = sys.platform == "win32"
    if _PLAIN.fullmatch(word):
        return word
    if not _ACTS_IN_DOUBLE_QUOTES.search(word) and (is_windows or not _ACTS_ONLY_IN_SH.search(word)):
        return f'"{word}"'
    if not is_windows:
        return shlex.quote(word)
    if _ACTS_IN_CMD.search(word):  # it knows no single quotes, and would run a part of the word
        return "VALUE"
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
