"""A number as a spreadsheet in English shows it. openpyxl knows a cell's format, but does not apply it."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|\[(h+|m+|s+)\]", re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)
_LONGEST_FORMAT = 255  # Excel's own limit


def shown(number: float, code: str, *, from_1904: bool = False) -> str:
    """`code` is a format such as `0.00%` or `d-mmm`. It has sections for positive and negative numbers, and for 0."""
    sections = _sections(code)
    section = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    tokens, number = sections[section], abs(number) if section else number
    try:
        if any(map(_DATE_PART.fullmatch, tokens)):
            return _date(number, tokens, from_1904).strip()
        if any(token in _DIGITS for token in tokens):
            return ("-" * (number < 0) + _number(abs(number), tokens)).strip()
    except (ArithmeticError, ValueError):  # past the year 9999, or not a number
        return _general(number)
    text = "".join(_general(number) if token.lower() in ("general", "@") else _literal(token) for token in tokens)
    return text.strip() or _general(number)


@lru_cache(256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_LONGEST_FORMAT]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _general(number: float) -> str:
    return f"{number:.15g}".upper()  # a spreadsheet keeps 15 digits


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # a colour, or padding
        return ""
    return token[1:] if token.startswith("\\") else token.strip('"')


def _number(number: float, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    first, last = places[0], places[-1] + 1
    first -= tokens[first - 1 : first] == ["."]
    value = Decimal(_general(number)) * 100 ** tokens.count("%")
    if fraction := re.fullmatch(r"(.*?)[#?]+/([#?]+|\d+)(.*)", "".join(map(_literal, tokens[first:]))):
        return _fraction(Fraction(value), fraction[2], has_whole_part=bool(fraction[1].strip())) + fraction[3]
    while tokens[last : last + 1] == [","]:  # in thousands
        value, last = value / 1000, last + 1
    body, exponent = tokens[first:last], ""
    if mark := next((at for at, token in enumerate(body) if token.upper() in ("E+", "E-")), None):
        power = value.adjusted() if value else 0
        exponent = f"E{power:+0{len(body) - mark}d}"
        value, body = value.scaleb(-power), body[:mark]
    before, after = ("".join(map(_literal, part)) for part in (tokens[:first], tokens[last:]))
    return before + _decimal(value, body) + exponent + after


def _decimal(value: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    left, right = tokens[:point], [token for token in tokens[point:] if token in _DIGITS]
    rounded = _ROUNDING.quantize(value, Decimal(1).scaleb(-len(right)))
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(left.count("0"))
    if "," in left:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:  # marks may stand between the digits, as in 00-00
        digits = list(whole)
        pieces = [_literal(token) if token not in _DIGITS else digits.pop() if digits else "" for token in left[::-1]]
        whole = "".join(digits + pieces[::-1])
    return whole + "." * ("." in tokens) + decimals.rstrip("0").ljust(right.count("0"), "0")


def _fraction(value: Fraction, below: str, *, has_whole_part: bool) -> str:
    whole, rest = divmod(value, 1) if has_whole_part else (0, value)
    denominator = int(below) if below.isdigit() else rest.limit_denominator(10 ** len(below) - 1).denominator
    numerator = round(rest * denominator)
    if has_whole_part and numerator in (0, denominator):
        return str(whole + bool(numerator))
    return f"{whole or ''} {numerator}/{denominator}".strip()


def _date(days: float, tokens: list[str], from_1904: bool) -> str:
    seconds = round(days * 86400)
    # Spreadsheets count a 29 February 1900 that never was.
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31 if days < 60 else 30)
    time = epoch + timedelta(seconds=seconds)
    lower = [token.lower() for token in tokens]
    parts = [at for at, token in enumerate(lower) if _DATE_PART.fullmatch(token)]
    units = ["", *(lower[at].strip("[")[0] for at in parts), ""]
    pieces = [("AM", "PM")[time.hour >= 12] if token.lower() == "am/pm" else _literal(token) for token in tokens]
    for at, before, unit, after in zip(parts, units, units[1:], units[2:], strict=False):
        size = len(lower[at].strip("[]"))
        if lower[at].startswith("["):  # a duration
            pieces[at] = f"{seconds // {'h': 3600, 'm': 60, 's': 1}[unit]:0{size}d}"
        elif unit == "y":
            pieces[at] = str(time.year) if size > 2 else f"{time.year % 100:02d}"
        elif unit in "md" and size > 2:
            name = _MONTHS.split()[time.month - 1] if unit == "m" else _DAYS.split()[time.weekday()]
            pieces[at] = name[:3] if size == 3 else name
        else:
            month_or_minute = time.minute if before == "h" or after == "s" else time.month
            hour = (time.hour % 12 or 12) if "am/pm" in lower else time.hour
            value = {"d": time.day, "m": month_or_minute, "h": hour, "s": time.second}[unit]
            pieces[at] = f"{value:0{min(size, 2)}d}"
    return "".join(pieces)
