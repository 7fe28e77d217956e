"""Telling a brand's name from ordinary words, by spelling, capitals and how common the words are."""

import string

import regex

from catchline.engine.text.lexicon import in_dictionary, is_german_compound, is_noun, word_list, zipf
from catchline.engine.text.phrases import fold, plain_words
from catchline.engine.text.phrasing import pattern
from catchline.engine.text.shape import word_tags

_JOINERS = r"(?:&|\+|and|of|the|de|del|la|le|du|y|et|und|von|van|n|['’]n['’]?)"
_CAPITALISED = (
    r"(?:(?:Dr|Mr|Mrs|Ms|St|Mt|No|Co|Inc|Ltd|Bros|Corp)\.|(?:\p{Lu}\.)+(?!\w)"
    r"|(?:[dl]['’])?[\p{Ll}\d]*\p{Lu}(?:[\w&+]|[-.'’*](?=\w))*)"
)
NAME = regex.compile(
    rf"(?<![\w'’$€£-])(?:\d+ )?{_CAPITALISED}(?: (?:{_JOINERS} ){{0,2}}{_CAPITALISED}| \d+(?=[,:]| [-–—]|$))*"
)
"""A run of capitalised words, with the small words and numbers that names hold."""

_QUALIFIED = regex.compile(
    r"(?!(?:new|shops?|stores?) )"  # "Shop open late" is news of the business, not what it sells.
    r".*?\b(?P<noun>\w+)(?= (?:now )?(?:(?:opens?|opening|launching|available|based|located)\b|\w+ing \w))"
)
_TO_BE_HAD = regex.compile(r"(?<=\w (?!now )\w+) (?:now )?(?:available (?:now|today|online)|based|located)$")
_WORD_ENDINGS = ("ing", "ed", "able", "ible", "less", "ic", "ical", "ous", "tion", "ness", "ment", "proof", "free")


def is_coined(word: str, language: str = "en") -> bool:
    """Whether a word was made up: in no dictionary, rarely written, and not a slip for a common word."""
    key = fold(word).removesuffix("'s").strip("'\".!?()")
    if not regex.search(r"\p{L}{2}", key) or _is_goods(key) or regex.fullmatch(r"\d+\p{L}{1,4}|\d+-.*", key):
        return False
    if "-" in key:
        return any(is_coined(part, language) for part in key.split("-") if len(part) > 3)
    if in_dictionary(key) or is_noun(key) or max(zipf(key), zipf(key, language)) >= 2:
        return False
    if regex.search(r"\p{Ll}\p{Lu}", word):
        return True
    if language == "de" and is_german_compound(key):
        return False
    if word.islower() or zipf(key):
        return not key.endswith(_WORD_ENDINGS) and not _is_slip(key, language)
    return True


def is_ordinary(word: str, language: str = "en") -> bool:
    """Whether a word would be capitalised only for its position, or as a place, a people or an acronym."""
    key = fold(word).strip("'\".!?()")
    if not plain_words(key) or key in word_list("function"):
        return True
    if key in word_list("firm_names") or (regex.search(r"\p{Ll}\p{Lu}", word) and not _is_goods(key)):
        return False
    if _is_goods(key) or key in word_list("public_names") or key in word_list("loans") or key[0].isdigit():
        return True
    if "-" in key:
        return all(is_ordinary(part, language) or len(part) < 4 for part in key.split("-") if part)
    if key.endswith("'s"):
        return key[:-2] in ("men", "women", "children", "kid", "farmer", "beginner", "builder", "goat", "butcher")
    if language != "en":
        return zipf(key, language) >= 2.3 or (language == "de" and is_german_compound(key))
    known = in_dictionary(key) or is_noun(key) or in_dictionary(key.removesuffix("s"))
    return known or (not is_coined(word) and (key.endswith(_WORD_ENDINGS) or _is_slip(key, language)))


def is_public(name: str) -> bool:
    """Whether capitalised words name a place, a people, a day or a technology rather than a firm."""
    key = fold(name)
    if key in word_list("public_names") or key in word_list("calendar") or key in word_list("goods"):
        return True
    return " " not in key and not in_dictionary(key) and is_noun(key) and key not in word_list("firm_names")


def ends_like_a_firm(name: str) -> bool:
    return "".join(plain_words(name.split()[-1])) in word_list("firm_endings")


def describes(word: str) -> bool:
    """Whether a capitalised word more likely qualifies the product than names its maker."""
    return is_public(word) or "-" in word or fold(word) in word_list("descriptive") | word_list("function")


def is_product(phrase: str, language: str = "en") -> bool:
    """Whether a phrase could say what is sold, rather than give an offer, a quality or a wish."""
    words = plain_words(phrase)
    if not words or regex.match(r"\p{Sc}|\d+ ?(?:%(?! (?!off|disc)\w+ \w)|\p{Sc})", phrase):
        return False
    if words[0] in word_list("function") and not pattern(r"^<article> |^\w+-|^(?-i:IT) ").match(phrase):
        return False
    if language != "en":
        return not regex.search(r"\d ?(?:%|\p{Sc})|\b(?:gratis|gratuite?|kostenlos)\b", phrase)
    # The noun phrase proper ends at its first preposition.
    core = regex.split(r" (?:for|in|with|to|from|at|on|by|of|that|until|since|across|near) ", fold(phrase))[0]
    if (qualified := _QUALIFIED.match(core)) and _is_goods(qualified["noun"]):
        core = qualified[0]  # "a bakery open all night"
    core = _TO_BE_HAD.sub("", core)
    last = (plain_words(core) or words)[-1]
    if _is_goods(last) and last not in ("sale", "launch", "campaign", "delivery"):
        return True
    if last in word_list("descriptive") or pattern(r"(?<![\w-])<remark>(?![\w-])").search(core):
        return False
    chances = word_tags(last)
    return chances.get("NOUN", 0) + chances.get("PROPN", 0) > 0.15 or last.endswith(("ing", "s"))


def heads_a_brief(head: str, following: str, language: str, *, listed: bool) -> bool:
    """Whether the words before a brief's first separator are its brand. `listed` means that was a comma."""
    words, keys = head.split(), plain_words(head)
    if not keys or len(words) > 7 or (listed and _opens_a_list(keys, following)):
        return False
    product_follows = is_product(following, language)
    unusual = [word for word in words if not is_ordinary(word, language)]
    # Title Case, small words aside, or a script without capitals.
    if not any(word.islower() and word not in word_list("function") for word in words) and not words[-1].islower():
        if unusual or ends_like_a_firm(head):
            return True
        if len(words) == 1:
            return product_follows and not (listed and language == "en" and _is_goods(keys[0]))
        trade = keys[-1].endswith("ing") or _is_goods(keys[-1])
        return product_follows or not (trade and (len(words) == 2 or describes(words[0])))
    if len(words) == 1 and unusual:
        return True
    if len(words) > 4 or not product_follows or pattern(r"^(?:an?|my|our|we|i) ").match(head):
        return False
    if not head.islower():
        # "Drizzlo rain jackets, new colours" holds a name and a product; "Blue heron, kayaks" only a name.
        return len(words) == 2 and not _names_goods(keys, language) and not describes(words[0])
    if ends_like_a_firm(head) or regex.match(r"\w+ [&+] \w+", head):
        return True
    if unusual:
        return len(words) <= 2 + (unusual[0] != words[0])
    ordinary_phrase = set(keys[1:]) & word_list("function") - {"and"} or keys[0] in word_list("descriptive")
    return not ordinary_phrase and not _names_goods(keys, language)


def _names_goods(keys: list[str], language: str) -> bool:
    plural_or_trade = keys[0] != "the" and regex.search(r"(?:ing|[^su]s)$", keys[-1]) is not None
    return language != "en" or _is_goods(keys[-1]) or plural_or_trade


def _opens_a_list(keys: list[str], following: str) -> bool:
    """Whether a first word only looks like a name: "Fresh, local vegetables", "Soups, salads and sandwiches"."""
    after = plain_words(following)
    if len(keys) > 1 or not after:
        return False
    if keys[0] in word_list("descriptive"):
        return after[0] in word_list("descriptive") or word_tags(after[0]).get("ADJ", 0) > 0.5
    plurals = in_dictionary(keys[0]) and keys[0].endswith("s") and after[0].endswith("s")
    return plurals and (after[1] == "and" if len(after) > 1 else _is_goods(keys[0]))


def _is_goods(key: str) -> bool:
    goods = word_list("goods")
    return key in goods or (key.endswith("s") and bool({key[:-1], key[:-2], key[:-3] + "y"} & goods) and len(key) > 3)


def _is_slip(key: str, language: str) -> bool:
    """Whether one keystroke turns the word into a common one."""
    if not 5 < len(key) < 20:
        return False
    splits = [(key[:cut], key[cut:]) for cut in range(len(key) + 1)]
    near = {head + tail[1:] for head, tail in splits} | {
        head + tail[1:2] + tail[:1] + tail[2:] for head, tail in splits
    }
    near |= {
        head + letter + tail[skip:] for head, tail in splits for letter in string.ascii_lowercase for skip in (0, 1)
    }
    return any(zipf(word, language) >= 3.5 and (language != "en" or in_dictionary(word)) for word in near)
