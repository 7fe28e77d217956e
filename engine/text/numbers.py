"""Numbers, prices and dates in a line, and whether the user gave each one with that meaning."""

from dataclasses import dataclass
from functools import cache, lru_cache

import regex

from catchline.engine.text.lexicon import asset, stem, word_list
from catchline.engine.text.phrases import fold

_CURRENCY = r"\p{Sc}|(?:dollars?|bucks|usd|euros?|eur|gbp|quid|dólares|chf)\b"
_SYMBOLS = {"d": "$", "b": "$", "u": "$", "e": "€", "g": "£", "q": "£"}
_DIGITS = r"\d{1,3}(?: \d{3})+(?!\d)|\d+(?:[.,:/⁄]\d+)*"
_DEADLINE = r"until|till|til|through|thru|ends?|ending|expires?|before|by|hasta|bis|jusqu'(?:en|au|à)|avant"
_START = r"from|starts?|starting|opens?|opening|launch\w*|begins?|since|after|desde|ab|dès"
_FILLER = r"(?:(?:on|in|the|this|next|of|end|el|de|zum|le|\d+\w*\.?) )*"
_DURING = r"this|next|all|every|on|in|over|during|est[ea]|diese[nsm]?|am|im|ce|cet|cette|en"
_UP_TO = regex.compile(r"\b(?:up to|as much as|hasta(?: un)?|bis zu|jusqu'à) $")
_FROM = regex.compile(r"\b(?:from|start(?:s|ing)? at|as low as|desde|ab|dès|à partir de) (?:just |only )?$")
_OVER = regex.compile(
    r"\b(?:over|above|more than|at least|spend(?:ing)?|minimum(?: \w+)?(?: of)?|más de|superiores a|über|plus de) $"
)
_OR_MORE = regex.compile(r"\+| (?:or|and) (?:more|over|above|up)\b| minimum\b")
_UNDER = regex.compile(r"\b(?:under|below|less than|menos de|unter|moins de) $")
_OR_LESS = regex.compile(r" (?:or|and) (?:less|under|below)\b")
_PERIOD = regex.compile(r" ?(?:/ ?|(?:a|an|per|each|every|al|por|pro|im|par) )(\p{L}+)| (monthly|weekly|yearly|daily)")
_OFF = regex.compile(r"^ (?:off|discount|de descuento|dto|rabatt|de réduction|de remise)\b")
_SAVE = regex.compile(r"(?:\b(?:save|saving|ahorra|sparen?|économisez|discount of) (?:up to )?|(?<!\w)-)$")


@dataclass(frozen=True)
class Quantity:
    """A number and the words around it that give it its meaning."""

    text: str
    value: str
    unit: str
    """A currency sign, "%", a measure such as "day", or ""."""
    counted: str
    """The word that follows, unless it is only grammar."""
    reduction: bool
    bound: str
    """"up to", "from", "over", "under" or "": dropping it would change an offer."""
    period: str


def unsupported_number(text: str, given: str) -> str | None:
    """The first number, price or date in the text that `given` lacks or gives with another meaning."""
    given = given.replace("\n", " ; ")  # One required phrase says nothing about the next.
    known = quantities(given)
    for quantity in quantities(text):
        if not any(_supports(source, quantity, given) for source in known):
            return quantity.text
    return _unsupported_date(text, given)


def deadlines(text: str) -> set[str]:
    """The months and weekdays that the text gives as a last date."""
    return {name for name, _, cue in _dates(text) if cue == "deadline"}


def unsupported_time(text: str, given: str) -> str | None:
    """The first time, such as "this weekend", that `given` lacks. Beside an offer it would be one of its terms."""
    known = {name for name, _, _ in _dates(given)}
    for match in _time().finditer(fold(text)):
        if match["name"] not in known and not regex.search(rf"\b{match['name']}(?:s|ly)?\b", fold(given)):
            return match[0]
    return None


@lru_cache(maxsize=512)
def quantities(text: str) -> tuple[Quantity, ...]:
    text = _idioms().sub(" ", fold(text))
    found = []
    for match in _quantity().finditer(text):
        before, after = text[max(0, match.start() - 30) : match.start()], text[match.end() : match.end() + 60]
        following = regex.match(r"\+?[ -]?(\p{L}+)", after)
        word = following[1] if following else ""
        sign = match["currency"] or ""
        unit = "%" if match["percent"] else _SYMBOLS.get(sign[:1], sign) or _measures().get(word, "")
        value = _value(match["number"])
        if match["number"] == "one" and not (unit and _one_is_a_figure(unit, before, after)):
            continue
        if match["number"] == "dos" and not word.endswith("s"):  # French for "back".
            continue
        period = _PERIOD.match(after) if sign else None
        found.append(
            Quantity(
                text=match[0].strip(),
                value=value,
                unit=unit,
                counted="" if word in word_list("function") else word,
                reduction=bool(_OFF.match(after) or _SAVE.search(before)),
                bound=_bound(before, after, priced=bool(sign)),
                period=_measures().get(period[1] or period[2], "") if period else "",
            )
        )
    return tuple(found)


def _bound(before: str, after: str, *, priced: bool) -> str:
    if _UP_TO.search(before):
        return "up to"
    if not priced:
        return ""
    if _OVER.search(before) or _OR_MORE.match(after):
        return "over"
    if _UNDER.search(before) or _OR_LESS.match(after):
        return "under"
    return "from" if _FROM.search(before) else ""


def _one_is_a_figure(unit: str, before: str, after: str) -> bool:
    """Tells "ready in one day", which is a promise, from "one day you will thank us"."""
    return not unit.isalpha() or after.startswith("-") or bool(regex.search(r"\b(?:in|within|under|just) $", before))


def _supports(source: Quantity, used: Quantity, given: str) -> bool:
    bounded = source.bound or used.bound in ("over", "under")
    if source.value != used.value or (bounded and source.bound != used.bound):
        return False
    if source.unit and not source.unit.isalpha():
        same_sense = source.reduction == used.reduction or (
            source.unit == "%" and not source.counted and used.reduction
        )
        return (source.unit, source.period) == (used.unit, used.period) and same_sense
    if used.unit:
        return source.unit == used.unit
    # "20 colours" does not give "20 stores", but a name such as "Studio 54" may be followed by anything.
    recounted = used.counted and source.counted.endswith(("s", "en")) and stem(used.counted) not in _stems(given)
    return not recounted or _is_name_or_date(source)


def _is_name_or_date(quantity: Quantity) -> bool:
    return bool(regex.search(r"[:/]|^(?:19|20)\d\d$", quantity.value))


@lru_cache(maxsize=64)
def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, regex.findall(r"\p{L}+", fold(text))))


def _value(number: str) -> str:
    """One spelling for each value: "1,000", "1 000" and "thousand" are alike, and so are "4,99" and "4.99"."""
    if not number[0].isdigit():
        parts = [_number_words()[part] for part in regex.split("[ -]", number)]
        return str(sum(map(int, parts))) if len(parts) > 1 else parts[0]
    number = regex.sub(r"[., ](?=\d{3}(?!\d))", "", number).replace(",", ".")
    return regex.sub(r"[.:]00$", "", number)


def _unsupported_date(text: str, given: str) -> str | None:
    known = _dates(given)
    for name, day, cue in _dates(text):
        sources = [(other_day, other_cue) for other, other_day, other_cue in known if other == name]
        # "Brew a better Monday" is no date; "ends Monday" is, and so is any month in copy for a dated offer.
        month = name in asset("numbers")["months"].split()
        if not sources and (cue or day or (month and any(other_day or other_cue for _, other_day, other_cue in known))):
            return name.capitalize()
        bare_is_fine = not cue and not day and all(other_cue != "deadline" for _, other_cue in sources)
        if sources and not bare_is_fine and not any(_same_date(day, cue, *source) for source in sources):
            return f"{name.capitalize()} {day}".strip()
    return None


def _same_date(day: str, cue: str, given_day: str, given_cue: str) -> bool:
    """A start may be told as a plain date, but a deadline stays a deadline and keeps its day."""
    if "deadline" in (cue, given_cue):
        return (cue, day) == (given_cue, given_day) or (not given_cue and day == given_day and bool(day))
    return day in ("", given_day)


@lru_cache(maxsize=512)
def _dates(text: str) -> tuple[tuple[str, str, str], ...]:
    """Each month or weekday, the day of the month beside it, and whether it is a "deadline" or a "start"."""
    found = []
    for match in _date().finditer(fold(text)):
        cue = "deadline" if match["deadline"] else "start" if match["start"] else ""
        day = match["day"] or next(iter(regex.findall(r"\b\d{1,2}(?!\d)", match["filler"])), "")
        name = _short_months().get(match["name"], match["name"])
        ambiguous = match["name"] in ("may", "march", "mars") or name != match["name"]
        if not ambiguous or cue or day or regex.search(r"\b(?:in|this|next|of) $", match["filler"]):
            found.append((name, day, cue))
    return tuple(found)


@cache
def _short_months() -> dict[str, str]:
    return {month[:size]: month for month in asset("numbers")["months"].split()[:12] for size in (3, 4)}


@cache
def _date() -> regex.Pattern[str]:
    names = "|".join([*asset("numbers")["months"].split(), *asset("numbers")["weekdays"].split(), *_short_months()])
    return regex.compile(
        rf"\b(?:(?:(?P<deadline>{_DEADLINE})|(?P<start>{_START})) )?(?P<filler>{_FILLER})"
        rf"(?P<name>{names})\b(?:\.? (?:the )?(?P<day>\d{{1,2}})(?![\d%:]| ?[ap]m))?"
    )


@cache
def _time() -> regex.Pattern[str]:
    names = "|".join(name for kind in ("months", "weekdays", "periods") for name in asset("numbers")[kind].split())
    return regex.compile(
        rf"\b(?:(?:{_DURING}|{_DEADLINE}|{_START}) {_FILLER}(?:fin de )?(?P<name>{names})s?"
        rf"|(?P<name>{names})s?(?= (?:only|sale|special|deal|offer)\b)|(?P<name>tomorrow))\b"
    )


@cache
def _number_words() -> dict[str, str]:
    return {word: value for value, words in asset("numbers")["words"].items() for word in words.split()}


@cache
def _measures() -> dict[str, str]:
    return {word: unit for unit, words in asset("numbers")["measures"].items() for word in words.split()}


@cache
def _idioms() -> regex.Pattern[str]:
    return regex.compile(rf"\b(?:{'|'.join(asset('numbers')['idioms'].split()).replace('_', '[ -]')})\b")


@cache
def _quantity() -> regex.Pattern[str]:
    words = "|".join(_number_words())
    compound = r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty[ -](?:one|two|three|four|five|six|seven|eight|nine)"
    return regex.compile(
        rf"(?:(?P<currency>\p{{Sc}}|\b(?:usd|eur|gbp|chf)) ?)?(?P<number>{_DIGITS}|\b(?:{compound}|{words})\b)"
        r"(?:(?:st|nd|rd|th)\b)?"
        rf"(?: ?(?P<percent>%|per ?cent\b|por ciento|prozent|pour cent)| ?(?P<currency>{_CURRENCY})(?! ?\d))?"
    )
