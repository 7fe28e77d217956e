"""The words a model reads before it writes a line.

A prompt has three parts, each shared by more candidates than the next: a fixed prefix, the brief, and a stem
that asks for one angle, with its keywords or idea. The shipped adapter was trained on `PLAIN`; changing that wording
means training it again.
"""

from collections.abc import Sequence
from typing import Any

from catchline.engine.jobs import Value
from catchline.engine.text.language import language_name
from catchline.engine.writing import Angle, Brief, Style, WriteJob

HEADINGS: dict[Style, str] = {
    "slogan": "Slogans",
    "headline": "Search ad headlines",
    "description": "Search ad descriptions",
    "subject": "E-mail subjects",
    "sms": "Text messages",
    "post": "Social ad posts",
}

ANGLE_HINTS: dict[Angle, str] = {
    "benefit": "says what the customer gains",
    "wordplay": "plays on a word",
    "contrast": "sets two things against each other",
    "rhyme": "rhymes",
    "question": "asks a question",
    "image": "paints one concrete picture",
    "dare": "tells the reader to do something",
}

INSTRUCTION = (
    "You are a senior advertising copywriter. You write short, concrete, original lines that make sense at first "
    "reading and could only be about this product. You never reuse an existing slogan and never invent numbers, "
    "offers or claims. You answer with the copy alone."
)

_EXAMPLES: tuple[tuple[Brief, Angle, tuple[str, ...], str], ...] = (
    (Brief(brand="Tarnwick", product="gutter cleaning"), "dare", (), "Leave the ladder in the shed."),
    (Brief(brand="Puddlewen", product="children's rain boots"), "contrast", (), "Small boots, big puddles."),
    (Brief(brand="Orvane", product="hearing aids"), "question", ("birds",), "When did you last hear the birds?"),
    (Brief(brand="Inkwell Row", product="proofreading"), "benefit", (), "We catch the typo before your client does."),
)
EXAMPLE_LINES = tuple(line for *_, line in _EXAMPLES)
EXAMPLE_BRANDS = tuple(brief.brand for brief, *_ in _EXAMPLES if brief.brand)

SHORT_CHARS = 34
TINY_CHARS = 26


def describe(brief: Brief, style: Style, good: Sequence[str] = (), bad: Sequence[str] = ()) -> str:
    """The brief as labelled lines, ending in a heading that names the kind of copy."""
    fields = [
        ("Brand", brief.brand),
        ("Product", brief.product),
        ("Facts", brief.details),
        ("Audience", brief.audience),
        ("Tone", brief.tone),
        *(("Liked", line) for line in good),
        *(("Disliked", line) for line in bad),
    ]
    language = "" if brief.language == "en" else f" in {language_name(brief.language)}"
    lines = [f"{label}: {' '.join(value.split())}\n" for label, value in fields if value]
    return f"{''.join(lines)}{HEADINGS[style]}{language}\n"


def describe_job(job: WriteJob) -> str:
    tone = "; ".join(filter(None, [job.brief.tone, job.note]))
    good = list(
        dict.fromkeys([*job.good[:1], *job.good[-2:]])
    )  # A brand's examples come first, a campaign's best last.
    return describe(job.brief.model_copy(update={"tone": tone}), job.style, good, job.bad[:1])


def request_in_words(angle: Angle | None, keywords: Sequence[str], max_chars: int | None) -> str:
    """What is wanted of one line, for a model that follows instructions: "rhymes, and has ..."."""
    wants = [ANGLE_HINTS[angle or "benefit"]]
    if keywords:
        wants.append("uses the exact words " + " and ".join(f'"{keyword}"' for keyword in keywords))
    if max_chars:
        wants.append(f"has at most {max_chars} characters")
    return ", and ".join(wants)


def _plain_stem(angle: Angle, keywords: Sequence[str], max_chars: int | None) -> str:
    words = f"Use: {'; '.join(keywords)}\n" if keywords else ""
    size = "" if max_chars is None or max_chars > SHORT_CHARS else "short " if max_chars > TINY_CHARS else "tiny "
    return f"{words}{size}{angle}:"


def _chat_stem(angle: Angle, keywords: Sequence[str], max_chars: int | None) -> str:
    return f"Write one that {request_in_words(angle, keywords, max_chars)}."


class Template(Value):
    """How one model is addressed. Only `prefix` and `handover` may hold its special tokens."""

    prefix: str
    handover: str = ""
    """What a chat template puts between the user's turn and the answer."""
    chat: bool = False

    def stem(self, angle: Angle, keywords: Sequence[str] = (), max_chars: int | None = None, idea: str = "") -> str:
        if idea:  # With no angle: forcing one on an idea tends to break its logic.
            return f"Idea: {idea}\nline:"
        return (_chat_stem if self.chat else _plain_stem)(angle, keywords, max_chars)

    @property
    def lead(self) -> str:
        """What stands between the prompt and a line's first letter."""
        return "" if self.chat else " "


PLAIN = Template(
    prefix="Great advertising copy, written to brief.\n\n"
    + "".join(
        f"{describe(brief, 'slogan')}{_plain_stem(angle, keywords, None)} {line}\n\n"
        for brief, angle, keywords, line in _EXAMPLES
    )
)


def template_for(tokenizer: Any) -> Template:
    """The model's own chat template with the examples as earlier turns, or plain text if it has none."""
    if not tokenizer.chat_template:
        start = tokenizer.decode(tokenizer("").input_ids[:1])
        return Template(prefix=start + PLAIN.prefix)
    # The instruction opens the first user turn, since some templates refuse a system turn.
    turns, opening = [], f"{INSTRUCTION}\n\n"
    for brief, angle, keywords, line in _EXAMPLES:
        turns.append(
            {"role": "user", "content": opening + describe(brief, "slogan") + _chat_stem(angle, keywords, None)}
        )
        turns.append({"role": "assistant", "content": line})
        opening = ""
    marker = "BRIEF-GOES-HERE"
    turns.append({"role": "user", "content": marker})
    text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    prefix, handover = text.split(marker)
    return Template(prefix=prefix, handover=handover, chat=True)
