"""Morphology as German treebanks write it, `Nom.Sg.Masc`, in the features of TIGER's CoNLL-2009 file."""

import re
from functools import lru_cache

_VALUES = {
    "case": "nom gen dat acc akk voc vok instr",
    "number": "sg pl",
    "gender": "masc mask fem neut",
    "person": "1 2 3",
    "degree": "pos comp komp sup",
    "tense": "pres präs past prät",
    "mood": "ind subj konj imp",
    "definiteness": "def indef",
    "inflection": "st sw wk mix",
}
_CATEGORY = {value: category for category, values in _VALUES.items() for value in values.split()}
_NOMINAL, _VERBAL = ("case", "number", "gender"), ("person", "number", "tense", "mood")


@lru_cache(maxsize=10_000)
def features_from(morphology: str) -> str:
    """Treebanks differ in the order of the parts, so each goes by its value. Unknown parts stay together as `morph`."""
    if not morphology.strip("-_ "):
        return "_"
    if "=" in morphology:
        return morphology
    features: dict[str, str] = {}
    unknown, stars = [], 0
    for part in morphology.strip().split("."):
        values = re.split(r"[,/]", part.lower())  # as in Nom/Akk
        categories = {_CATEGORY.get(value) for value in values}
        if part == "*":
            stars += 1
        elif len(categories) == 1 and (category := categories.pop()) and category not in features:
            features[category] = ",".join(values)
        elif part.strip("-"):
            unknown.append(part)
    # A star leaves a category open. Which one is clear if there is a star for each that is lacking.
    expected = _VERBAL if "tense" in features or "mood" in features else _NOMINAL
    lacking = [category for category in expected if category not in features]
    if stars == len(lacking):
        features |= dict.fromkeys(lacking, "*")
    if unknown:
        features["morph"] = re.sub(r"[,|]", ".", ".".join(unknown))  # these marks would separate values and features
    return "|".join(f"{category}={value}" for category, value in features.items()) or "_"
