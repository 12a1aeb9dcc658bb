"""The tokenizer: its general rules, what it learns from a corpus, and what holds for any text."""

import gzip
import random
import unicodedata
from itertools import pairwise

import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalkit.support import serialization, typography
from evalkit.tokenizer import Example, Tokenizer
from evalkit.tokenizer.sentences import LONGEST_SENTENCE


def invented(count, seed=0):
    """Words of two to four syllables, all different."""
    choose, words = random.Random(seed), {}
    while len(words) < count:
        syllables = [choose.choice("bdfgklmprtvz") + choose.choice("aeiou") for _ in range(choose.randint(2, 4))]
        words["".join(syllables)] = None
    return list(words)


def sentence(marked, has_text=True):
    """`|` cuts tokens without a space, `~` is a space inside one, and `zum=zu+dem` is a multiword token."""
    parts = [part.replace("~", " ").partition("=") for part in marked.replace("|", " ").split()]
    multiwords = {index: words.split("+") for index, (_, _, words) in enumerate(parts) if words}
    text = regex.sub(r"=[^ |]*|\|", "", marked).replace("~", " ")
    return Example([token for token, _, _ in parts], multiwords, text if has_text else None)


def trained(*patterns, has_text=True):
    """On each pattern 40 times, with new words for `{0}`, `{1}` and `{2}`, and a new number for `{n}`."""
    words = iter(invented(120 * len(patterns)))
    marked = [pattern.format(next(words), next(words), next(words), n=n) for n in range(40) for pattern in patterns]
    return Tokenizer.train([sentence(line, has_text) for line in marked])


def tokens(tokenizer, text):
    return tokenizer.split(text).forms


def words(tokenizer, text):
    found = tokenizer.split(text)
    return [word for index, form in enumerate(found.forms) for word in found.multiwords.get(index, [form])]


def sentences(tokenizer, text):
    found = tokenizer.split(text)
    return [" ".join(found.forms[start:end]) for start, end in pairwise(found.sentences)]


PLAIN = "Ta {0} {1}|, su {2}|."
CLITICS = ("Ta l'|{0} {1}|'s {2}|.", "Ta {0}que={0}+que zum=zu+dem {1}|.", "Su {0} ni~vo {1}|.")


@pytest.fixture(scope="module")
def default():
    return Tokenizer.default()


@pytest.fixture(scope="module")
def learned():
    return trained(PLAIN, *CLITICS)


@pytest.fixture(scope="module", params=["default", "plain", "without text", "learned"])
def any_tokenizer(request):
    if request.param in ("default", "learned"):
        return request.getfixturevalue(request.param)
    return trained(PLAIN, has_text=request.param == "plain")


# Text as it is typed and printed


@pytest.mark.parametrize(
    "address",
    [
        "https://example.org/a-b?x=1&y=Z",
        "http://example.org/wiki/Blor_(kemm)",
        "https://example.org/",
        "www.example.org/blor.html",
        "blor.example.org/a?b=1",
        "blor.kemm+1@mail.example-x.org",
        "mailto:blor@example.org",
    ],
)
def test_an_address_stays_whole_without_the_punctuation_around_it(any_tokenizer, address):
    assert tokens(any_tokenizer, f"Ta {address}, su ({address}) {address}.") == [
        *("Ta", address, ",", "su", "(", address, ")", address, ".")
    ]


def test_a_corpus_that_cuts_addresses_or_brackets_is_followed():
    tokenizer = trained("Ta {0}|@|{1} {2}|(|n|)|.")
    assert tokens(tokenizer, "Ta blor@kemm zavi(n).") == "Ta blor @ kemm zavi ( n ) .".split()


@pytest.mark.parametrize("line_end", ["-\n", "-\r\n", "- \n  ", "\u2010\n", "¬\n", "⸗\n"])
def test_a_word_broken_at_a_line_end_is_one(any_tokenizer, line_end):
    text = f"Ta blor{line_end}nen zavit."
    found = any_tokenizer.split(text)
    assert found.forms == ["Ta", "blornen", "zavit", "."]
    assert text[found.starts[1] : found.ends[1]] == f"blor{line_end}nen"


def test_a_hyphen_at_a_line_end_stays_if_it_is_the_words_own():
    tokenizer = Tokenizer.default(["blor-kemm", "vor-", *["und"] * 30])
    assert tokens(tokenizer, "blor-\nkemm Nord-\nZavia") == ["blor-kemm", "Nord-Zavia"]
    assert tokens(tokenizer, "vor-\nund") == ["vor-", "und"]
    assert tokens(tokenizer, "blor-\n\nnen") == ["blor", "-", "nen"]


@pytest.mark.parametrize("word", ["blor[nen]", "ge<za>vit", "[ge]zavit", "b(lor)n", "za⟨vi⟩t", "blo[..]n", "za]vit"])
def test_editorial_brackets_stay_in_their_word(any_tokenizer, word):
    assert tokens(any_tokenizer, f"Ta {word} su [kemm].") == ["Ta", word, "su", "[", "kemm", "]", "."]


@pytest.mark.parametrize(
    "word", ["blor-kemm", "blor_kemm", "B&K", "col·lor", "3,14", "1.000", "12:30", "z.B.", "blo\u0308rn", "mi\u200cru"]
)
def test_signs_that_belong_to_a_word_stay_in_it(any_tokenizer, word):
    assert tokens(any_tokenizer, f"Ta {word} zavit.") == ["Ta", word, "zavit", "."]


def test_an_emoji_is_one_token(default):
    family, waving = "👩\u200d👩\u200d👧", "👋🏽"
    assert tokens(default, f"ta{family}{waving}❤\ufe0f") == ["ta", family, waving, "❤\ufe0f"]


@pytest.mark.parametrize("mark", ["\u00ad", "\ufeff", "\u200e", "\u2060", "\u200d", "\ufe0f"])
def test_an_invisible_character_makes_no_word_and_cuts_none(any_tokenizer, mark):
    assert tokens(any_tokenizer, f"{mark}Ta {mark} blor{mark}nen.") == ["Ta", f"blor{mark}nen", "."]


@pytest.mark.parametrize("mark", ["\u00ad", "\u200e", "\u202a", "\u2060"])
def test_an_invisible_character_hides_no_word(learned, mark):
    assert words(learned, f"Ta z{mark}um kemm.") == ["Ta", "zu", "dem", "kemm", "."]


@pytest.mark.parametrize("space", ["\u200b", "\u00a0", "\t", "\n", "\u3000", "\x00"])
def test_any_space_separates_words(any_tokenizer, space):
    assert tokens(any_tokenizer, f"blorn{space}kemm") == ["blorn", "kemm"]


@pytest.mark.parametrize("mark", [*typography.APOSTROPHES, "\u0313", "\u0315", "\u0343"])
def test_any_apostrophe_or_elision_mark_acts_like_the_one_in_training(learned, mark):
    assert tokens(learned, f"Ta l{mark}blorn kemm{mark}s.") == ["Ta", f"l{mark}", "blorn", "kemm", f"{mark}s", "."]


def test_elisions_are_learned_without_the_text_and_from_forms_alone():
    for tokenizer in (trained(*CLITICS, has_text=False), Tokenizer.default(["l'", "'s"])):
        assert tokens(tokenizer, "Ta l’blorn kemm’s.") == ["Ta", "l’", "blorn", "kemm", "’s", "."]


def test_a_breathing_is_no_elision_mark(default):
    text = unicodedata.normalize("NFD", "δ\u0313 ἀλκομ")
    assert tokens(default, text) == text.split()


@pytest.mark.parametrize("marks", ['""', "“”", "„“", "«»", "»«", "‘’", "''"])
def test_quotation_marks_are_tokens_and_stay_with_their_sentence(any_tokenizer, marks):
    opening, closing = marks
    assert sentences(any_tokenizer, f"Ta zavit. {opening}Su blorn.{closing} Ta kemm.") == [
        *("Ta zavit .", f"{opening} Su blorn . {closing}", "Ta kemm .")
    ]


# What a corpus teaches


@pytest.mark.parametrize("marks", ["[]", "()", "„“"])
def test_no_sentence_ends_with_the_mark_that_opens_the_next(marks):
    tokenizer = trained("Ta {0} {1}|;", "Ta {0}|:", "Ta {0} {1}|,", "Ta {0} {1} -")  # any mark ends one here
    assert sentences(tokenizer, f"Ta zavit; {marks[0]}Ta blorn{marks[1]};")[-1].endswith(
        f"{marks[0]} Ta blorn {marks[1]} ;"
    )


def test_given_tokens_are_split_into_words(learned, default):
    given = [["Ta", "\u00ad", "Zum", "."], ["\u0301", "kemmoque", "zu m"]]
    assert learned.split_multiwords(given) == {2: ["Zu", "dem"], 5: ["kemmo", "que"]}
    assert default.split_multiwords(given) == {}


@pytest.mark.parametrize("marks", ['""', "„“", "»«", "“”"])
def test_a_comma_after_a_quoted_question_goes_on(any_tokenizer, marks):
    assert len(any_tokenizer.split(f"{marks[0]}Blorn?{marks[1]}, zavit ta.").sentences) == 2


def test_a_known_multiword_token_is_split_with_its_capitals(learned):
    assert learned.split("Zum kemm zum ZUM.").multiwords == {0: ["Zu", "dem"], 2: ["zu", "dem"], 3: ["ZU", "DEM"]}


def test_a_new_multiword_token_is_split_by_analogy(learned):
    assert words(learned, "Ta Blornque zum kemm.") == ["Ta", "Blorn", "que", "zu", "dem", "kemm", "."]


def test_a_word_that_only_looks_like_a_multiword_token_stays_whole():
    tokenizer = trained(*CLITICS, "Ta atque {0}|.")
    assert words(tokenizer, "Ta atque blorque.") == ["Ta", "atque", "blor", "que", "."]


def test_analogy_restores_the_letters_that_joining_changed():
    tokenizer = trained(PLAIN, "Ta {0}ssun={0}t+hun wa{1}=wa+{1} {2}|.")
    assert words(tokenizer, "Ta blorassun wakemi lodi.") == "Ta blorat hun wa kemi lodi .".split()


def test_a_clitic_may_be_longer_than_its_host():
    tokenizer = trained(PLAIN, "Ta {0}shynnyshynny={0}+shynnyshynny {1}|.")
    assert words(tokenizer, "Ta bloshynnyshynny kemm.") == ["Ta", "blo", "shynnyshynny", "kemm", "."]


def test_the_context_decides_on_a_token_that_is_only_sometimes_split():
    tokenizer = trained("Ta {0} su des=de+les {1}|.", "Ta {0} ni des {1}|.")
    assert words(tokenizer, "Ta ni des kemm su des blorn.") == "Ta ni des kemm su de les blorn .".split()


@pytest.mark.parametrize("space", [" ", "  ", "\n", "\u00a0"])
def test_a_word_may_hold_a_space(learned, space):
    assert tokens(learned, f"Su blorn ni{space}vo kemm.") == ["Su", "blorn", "ni vo", "kemm", "."]


def test_no_word_runs_across_an_empty_line(learned):
    assert sentences(learned, "Su blorn ni\n\nvo kemm.") == ["Su blorn ni", "vo kemm ."]


@pytest.mark.parametrize("has_text", [True, False])
def test_a_script_without_spaces(has_text):
    vocabulary, choose = ["山木", "水", "火石田", "日月", "口", "竹米"], random.Random(0)
    corpus = [sentence("|".join([*choose.choices(vocabulary, k=6), "。"]), has_text) for _ in range(60)]
    assert sentences(Tokenizer.train(corpus), "日月水火石田。竹米山木口。") == ["日月 水 火石田 。", "竹米 山木 口 。"]


def test_sentences_start_in_lower_case_only_if_the_corpus_says_so(default):
    text = "ta blorn zavit. ta kemm lodit."
    assert len(sentences(default, text)) == len(sentences(trained(PLAIN), text)) == 1
    assert sentences(trained(PLAIN.lower()), text) == ["ta blorn zavit .", "ta kemm lodit ."]


@pytest.mark.parametrize("has_text", [True, False])
def test_ordinals_are_learned(has_text):
    tokenizer = trained(PLAIN, "Ta {n}. Blorn {0}|.", has_text=has_text)
    assert sentences(tokenizer, "Ta 73. Kemm zavit. Su lodit.") == ["Ta 73. Kemm zavit .", "Su lodit ."]


def test_initials_end_no_sentence(any_tokenizer):
    assert sentences(any_tokenizer, "Ta M. Kemmus su Cn. Lodus. Ta zavit.") == [
        *("Ta M. Kemmus su Cn. Lodus .", "Ta zavit .")
    ]


def test_the_defaults_know_a_models_forms():
    assert sentences(Tokenizer.default(["Blo."]), "Ta Blo. Kemm zavit.") == ["Ta Blo. Kemm zavit ."]


def test_a_corpus_without_punctuation_leaves_it_to_the_rules():
    corpus = [f"ta {first} {second} {third}it" for first, second, third in zip(*[iter(invented(180))] * 3, strict=True)]
    corpus += ["ta Kal. blor zavit", "ta Non. ... kemm zavit", "ta Febr. ... norm pelit"] * 3
    tokenizer = Tokenizer.train([sentence(line, has_text=False) for line in corpus])
    assert sentences(tokenizer, "ta blor kemm zavit ta lodu") == ["ta blor kemm zavit", "ta lodu"]
    assert sentences(tokenizer, "ta blor zavit ta kemm, su lodit. Ta norm? ta pelit.") == [
        *("ta blor zavit ta kemm , su lodit .", "Ta norm ?", "ta pelit .")
    ]


def test_a_text_with_spaces_between_all_tokens_does_not_hide_the_usual_spacing():
    tokenizer = trained("Ta {0} , su {1} .")
    for text in ("Ta blorn, su kemm. Ta zavit.", "Ta blorn , su kemm . Ta zavit ."):
        assert sentences(tokenizer, text) == ["Ta blorn , su kemm .", "Ta zavit ."]


# Any text, and any corpus


@pytest.mark.parametrize("text", ["", " ", "\n\n\n", "\u200b\ufeff \t"])
def test_blank_text_has_no_sentence(any_tokenizer, text):
    found = any_tokenizer.split(text)
    assert (found.forms, found.multiwords, found.sentences.tolist()) == ([], {}, [0])
    assert len(found.starts) == len(found.ends) == len(found.opens_paragraph) == 0


def test_paragraphs_and_offsets(default):
    found = default.split("Ta blorn\r\n \r\nSu kemm.\r\nTa")
    assert found.sentences.tolist() == [0, 2, 5, 6] and found.opens_paragraph.tolist() == [False, True, False]
    assert (found.starts.tolist(), found.ends.tolist()) == ([0, 3, 13, 16, 20, 23], [2, 8, 15, 20, 21, 25])


def test_text_without_punctuation_is_cut_at_some_length(default):
    assert default.split("ta " * (LONGEST_SENTENCE + 5)).sentences.tolist() == [
        0,
        LONGEST_SENTENCE,
        LONGEST_SENTENCE + 5,
    ]


def as_lists(found):
    return [field.tolist() if hasattr(field, "tolist") else field for field in found]


def test_save_and_load(any_tokenizer, tmp_path):
    serialization.save(any_tokenizer, tmp_path)
    text = "Ta l'blorn kemmque zum ni vo za-\nvit. Su www.example.org blor[nen].\n\nTa M. Lodus"
    assert as_lists(serialization.load(Tokenizer, tmp_path).split(text)) == as_lists(any_tokenizer.split(text))


TRICKY = [
    *"aB1.,!'’\"-[]()<>@/_ \t\r\n\u00ad\u200b\u200d\ufe0f\u0301\u0313\u2028\u2029\x85\ud800İß山",
    *("\n\n", "-\n", "zum", "que", "ni vo", "ta", "l'", "'s", "www.", "a://", "[a]", "[.]"),
]
TEXTS = st.lists(st.one_of(st.sampled_from(TRICKY), st.sampled_from(TRICKY), st.text(max_size=3)), max_size=25).map(
    "".join
)
UNSEEN = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]")


def check_invariants(tokenizer, text):
    found = tokenizer.split(text)
    spans = list(zip(found.starts.tolist(), found.ends.tolist(), strict=True))
    assert len(spans) == len(found.forms) and all(0 <= start < end <= len(text) for start, end in spans)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    for form in [*found.forms, *(word for its_words in found.multiwords.values() for word in its_words)]:
        assert form and form == form.strip() and "\t" not in form and len(form.splitlines()) == 1
    covered = {offset for start, end in spans for offset in range(start, end)}
    for offset, character in enumerate(text):
        assert offset in covered or UNSEEN.match(character) or unicodedata.category(character) == "Cf"
    bounds = found.sentences.tolist()
    assert bounds[0] == 0 and bounds[-1] == len(spans) and bounds == sorted(set(bounds))
    for first, end in pairwise(bounds):
        assert not regex.search(r"\n[ \t\r]*\n", text[spans[first][0] : spans[end - 1][1]])


@settings(max_examples=200)
@given(TEXTS)
@example("ta-\n's a[.]\u0301 ,[a]\u0301b")
def test_what_holds_for_any_text(default, learned, text):
    check_invariants(default, text)
    check_invariants(learned, text)


FORMS = st.lists(st.sampled_from(TRICKY), max_size=3).map("".join)


@st.composite
def odd_examples(draw):
    forms = draw(st.lists(FORMS, max_size=5))
    multiwords = {index: draw(st.lists(FORMS, max_size=3)) for index in range(len(forms)) if draw(st.booleans())}
    return Example(
        forms, multiwords, draw(st.sampled_from([None, "".join(forms), " ".join(forms)])), draw(st.booleans())
    )


@given(st.lists(odd_examples(), max_size=5), TEXTS)
def test_any_corpus_gives_a_tokenizer(corpus, text):
    check_invariants(Tokenizer.train(corpus), " ".join([text, *(form for each in corpus for form in each.tokens)]))


@pytest.mark.parametrize("unit", ["a", "aB", ".", "[", "a[b]", "@", "a@", "www.", "a://(", "a-\n", "'", "\n", "\u0313"])
def test_a_long_run_of_one_pattern_is_split(learned, unit):
    text = "a " + unit * 20_000 + " b"
    found = learned.split(text)
    assert (found.starts[0], found.ends[-1]) == (0, len(text)) and (found.starts[1:] >= found.ends[:-1]).all()


# Real corpora


def read_examples(path):
    examples = []
    for block in gzip.decompress(path.read_bytes()).decode().strip().split("\n\n"):
        forms, multiwords, covered = [], {}, 0
        for number, last, form in regex.findall(r"(?m)^(\d+)(?:-(\d+))?\t([^\t]+)", block):
            if int(number) <= covered:
                multiwords.setdefault(len(forms) - 1, []).append(form)
            else:
                forms.append(form)
                covered = int(last or 0)
        examples.append(Example(forms, multiwords, regex.search("# text = (.*)", block)[1], "# newdoc" in block))
    return examples


def units(forms, multiwords, firsts):
    """The words and the sentences, by their offsets in the text without its spaces."""
    offsets = [0]
    for form in forms:
        offsets.append(offsets[-1] + len(form.replace(" ", "")))
    spans = enumerate(pairwise(offsets))
    found = {(*span, word.lower()) for index, span in spans for word in multiwords.get(index, [forms[index]])}
    return found, set(pairwise(offsets[first] for first in firsts))


@pytest.mark.parametrize(
    ("treebank", "words_floor", "sentences_floor"),
    [
        ("ta-ttb", 94.5, 85),
        ("ug-udt", 99.7, 82),
        ("wo-wtb", 98.9, 91.5),
        ("tr-imst", 97.8, 94),
        ("el-gdt", 99.8, 95.5),
        ("en-ewt", 99.2, 80.5),
    ],
)
def test_floors_on_development_files(real, treebank, words_floor, sentences_floor):
    tokenizer = Tokenizer.train(read_examples(real / treebank / "train.conllu.gz"))
    forms, multiwords, firsts, text = [], {}, [0], ""
    for each in read_examples(real / treebank / "dev.conllu.gz"):
        multiwords |= {len(forms) + index: its_words for index, its_words in each.multiwords.items()}
        forms += each.tokens
        firsts.append(len(forms))
        text += ("\n\n" if each.opens_paragraph else " ") + each.text
    found = tokenizer.split(text)
    pairs = zip(units(forms, multiwords, firsts), units(found.forms, found.multiwords, found.sentences), strict=True)
    words_f1, sentences_f1 = (200 * len(gold & ours) / (len(gold) + len(ours)) for gold, ours in pairs)
    assert words_f1 >= words_floor and sentences_f1 >= sentences_floor
