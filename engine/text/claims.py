"""Offers and checkable claims. A line may repeat the user's, and may invent none."""

from functools import cache, lru_cache

import regex

from catchline.engine.text.lexicon import asset, in_dictionary, stem, word_list
from catchline.engine.text.numbers import deadlines, unsupported_number, unsupported_time
from catchline.engine.text.phrases import contains, fold, plain_words

_AMOUNT = r"\d+(?:[.,]\d+)*"
_PRICED = regex.compile(
    rf"(?:(?:up to|save) )?(?:\p{{Sc}}{_AMOUNT}|{_AMOUNT} ?(?:%|\p{{Sc}}))"
    r"(?: off\b| discount\b| de (?:descuento|réduction)| rabatt\b|(?: a | per |/)(?:mo|month|week|year|day|night)\b)?",
    regex.I,
)
_FREE_THING = regex.compile(
    r"\b(?:first \w+ (?:is )?free|(?<![\w-])free (?P<thing>\p{L}+(?:-\w+)?)|\p{L}+ (?:gratis|gratuite?|offerte?))\b",
    regex.I,
)
_ORIGIN = regex.compile(r"\b(?:made|built|grown|brewed|roasted|designed) in (?:the )?(?P<place>\p{L}+)\b(?!')")
_FORBIDDING = regex.compile(
    r"\b(?:don't|do not|doesn't|does not|never|can't|cannot|must not|no) "
    r"(?:mention|say|offer|claim|promise|use|do|have|give|talk)\w*\b[^.;\n]*"
)
_DENIED = regex.compile(r"\b(?:no|not|non|isn't|aren't)[ -](?:yet |an? )?(?!1\b)\w+")
_CLAUSE = regex.compile(r"(?<!\d)[.,]|[.,](?!\d)|[;:!?\n—]| - | and | with | plus ")
_OF_AN_OFFER = regex.compile(
    r"\b(?:offer|sale|deal|sav(?:e|ing)|price|end(?:s|ing|et)?\b|expire|valid"
    r"|(?:order|book|buy|shop|join) (?:by|before)|oferta|ahorr|angebot|spar|offre|[eé]conomis)"
)
_TAKING_UP = frozenset(map(stem, ("try", "start", "join", "today", "totally", "absolutely", "completely", "it's")))


def offers(text: str) -> tuple[str, ...]:
    """The offers in a text, as written and in order: "20% off", "$9", "free delivery"."""
    found = [*_PRICED.finditer(text)]
    found += [match for source in asset("claims")["offers"].values() for match in _pattern(source).finditer(text)]
    for match in _FREE_THING.finditer(text):
        if _free_things(match[0]) and fold(match["thing"] or "") not in word_list("function"):
            found.append(match)
    ordered, end = [], 0
    for match in sorted(found, key=lambda match: (match.start(), -match.end())):
        if match.start() >= end:
            ordered.append(match[0])
            end = match.end()
    return tuple(dict.fromkeys(ordered))


def invented_claim(text: str, given: str) -> str | None:
    """The first words of the text that claim something which `given` does not."""
    if number := unsupported_number(text, given):
        return number
    line = fold(text)
    if (term := unsupported_time(text, given) or _first_ungiven(line, given, "conditions")) and offers(text):
        return term
    if date := _strayed_deadline(line, given):
        return date
    if claim := _first_ungiven(line, given, "offers") or _first_ungiven(line, given, "promises"):
        return claim
    for match in _ORIGIN.finditer(line):
        if not in_dictionary(match["place"]) and not contains(given, match["place"]):
            return match[0]
    for match in _free_of().finditer(line):
        if not regex.search(rf"\b{match['substance']}", _asserted(given)):
            return match[0]
    return "free" if _wrongly_free(line, given) else None


def _wrongly_free(line: str, given: str) -> bool:
    """Whether the line calls something free that the user did not, such as the product when only its delivery is."""
    if not _free_things(line):
        return False
    free, said, words = asset("claims")["free"], _DENIED.sub("", _asserted(given)), _named(plain_words(line))
    add_ons, tasters = _named(free["add_ons"].split()), _named(free["tasters"].split())
    allowed = [
        clause
        for named, clause in zip(_free_things(said), _free_things(said, whole_clause=True), strict=True)
        if not named & add_ons or named & add_ons & words
    ]
    for things in _free_things(line):
        extra = things & (add_ons | tasters)
        if not any(extra <= known and (not things or not known or things & known) for known in allowed):
            return True
    return False


@lru_cache(maxsize=64)
def _asserted(given: str) -> str:
    """The user's text without sentences such as "don't mention discounts"."""
    return " ; ".join(_FORBIDDING.sub("", fold(line)) for line in given.splitlines())


def _strayed_deadline(line: str, given: str) -> str | None:
    """An offer's last date in a line about something else: "We deliver until May", from "20% off until May"."""
    if not (dates := deadlines(line)) or offers(line) or _OF_AN_OFFER.search(line):
        return None
    clauses = _CLAUSE.split(given)
    strayed = dates & {date for clause in clauses if offers(clause) for date in deadlines(clause)}
    return min(strayed).capitalize() if strayed else None


def _first_ungiven(line: str, given: str, table: str) -> str | None:
    return next((match[0] for pattern in _ungiven(given, table) if (match := pattern.search(line))), None)


@lru_cache(maxsize=192)
def _ungiven(given: str, table: str) -> tuple[regex.Pattern[str], ...]:
    """The patterns of the table's claims that the user has not made."""
    claims, asserted = asset("claims"), _asserted(given)
    missing = []
    for name, source in claims[table].items():
        # "No discounts" gives no discount, but "no fees" is itself the claim.
        said = asserted if "(?:no|" in source else _DENIED.sub("", asserted)
        if not _pattern(f"{source} {claims['implied'].get(name, '')}").search(said):
            missing.append(_pattern(source))
    return tuple(missing)


@lru_cache(maxsize=256)
def _free_things(text: str, whole_clause: bool = False) -> tuple[frozenset[str], ...]:
    """For each thing offered free, the stems of the words that name it."""
    free = asset("claims")["free"]
    found = []
    for clause in _CLAUSE.split(_pattern(free["harmless"]).sub(";", _free_of().sub(";", fold(text)))):
        for match in _pattern(free["words"]).finditer(clause):
            before, after = plain_words(clause[: match.start()]), plain_words(clause[match.end() :])
            if whole_clause:
                found.append(_named(before + after))
            else:
                found.append(_named(after[:2] if _named(after[:1]) or after[:1] == ["first"] else before[-3:]))
    return tuple(found)


def _named(words: list[str]) -> frozenset[str]:
    general = word_list("function") | word_list("light") | {"first"}
    return frozenset(stem(word) for word in words if word not in general) - _TAKING_UP


@cache
def _free_of() -> regex.Pattern[str]:
    substance = f"(?P<substance>{'|'.join(asset('claims')['free']['substances'].split())})"
    return regex.compile(rf"\b(?:{substance}[ -]free|(?:zero|no added|free (?:from|of)) {substance}s?)\b")


@cache
def _pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?<!\w)(?:{'|'.join(source.split()).replace('_', '[ -]')})(?!\w)", regex.I)
