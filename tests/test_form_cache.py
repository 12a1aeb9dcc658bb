"""What is remembered about forms from one text to the next."""

import numpy as np

from evalkit.support.form_cache import FormCache
from evalkit.support.hashing import Strings


class Spelling:
    """Gives each form's code points, and notes what it was asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, forms):
        self.asked += forms
        characters, offsets = Strings.of(forms)
        return offsets, characters


def spelled(cache, forms, spelling):
    offsets, characters = cache.ragged(forms, spelling)
    return Strings(characters, offsets).decoded()


def test_each_form_is_worked_out_once():
    cache, spelling = FormCache(np.int32), Spelling()
    for forms in (["rosa", "et"], ["et", "", "ἄν", "rosa"], []):
        assert spelled(cache, forms, spelling) == forms
    assert spelling.asked == ["rosa", "et", "", "ἄν"]


def test_a_full_cache_answers_and_then_starts_anew():
    cache, spelling, many = FormCache(np.int32, max_bytes=1000), Spelling(), [str(number) for number in range(100)]
    for forms in (["et"], ["et", *many], ["et"], ["et"]):
        assert spelled(cache, forms, spelling) == forms
    assert spelling.asked == ["et", *many, "et"]


def test_rows_have_the_type_of_the_cache():
    rows = FormCache(np.int8).rows(["rosa", "et"], lambda forms: np.array([[len(form), 0] for form in forms]))
    assert (rows.tolist(), rows.dtype) == ([[4, 0], [2, 0]], np.int8)
