"""What the engine asks of a writer, and what it gets back."""

from typing import ClassVar, Literal, get_args

from pydantic import Field

from catchline.engine.jobs import Job, Value

Angle = Literal["benefit", "wordplay", "contrast", "rhyme", "question", "image", "dare"]
ANGLES: tuple[Angle, ...] = get_args(Angle)

Style = Literal["slogan", "headline", "description", "subject", "sms", "post"]
"""The kinds of copy a writer knows. Each role of an ad format is written as one of them."""


class Brief(Value):
    """A brief as it was read."""

    brand: str | None = None
    product: str
    details: str = ""
    """Further facts, offers and wishes, in the user's own words."""
    audience: str | None = None
    tone: str | None = None
    language: str = "en"


class Rules(Value):
    """What must hold on every line of one role."""

    include: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    max_chars: int | None = None
    """The tighter of the user's limit and the format's, counted as the format counts."""
    format: str | None = None
    role: str = "slogan"
    shape: tuple[str, ...] = ()
    """Universal POS tags. The one soft rule: the nearest lines are shown, marked as inexact."""
    rhyme: str | None = None
    given: str = ""
    """Everything the user said. Numbers, offers and claims may come from here alone."""
    brand: str | None = None
    """Never held against a line, whatever it spells."""


class Recipe(Value):
    """The genes of one wanted line. Unlike rules, the writer may fail to follow them."""

    keywords: tuple[str, ...] = ()
    angle: Angle | None = None
    offer_position: Literal["start", "end"] | None = None


class Decoding(Value):
    """How a trained writer picks its tokens."""

    beams: int | None = None
    """Search this widely instead of sampling. One is greedy."""
    top_k: int | None = None
    top_p: float = 1.0
    temperature: float = 1.0


class Draft(Value):
    """A finished line that has passed every rule."""

    text: str
    angle: Angle | None = None
    quality: float = 0.5
    """The writer's own guess, from 0 to 1, that the line is presentable."""
    exact_shape: bool | None = None
    recipe: int | None = None
    """Which of the job's recipes it was written from."""
    stock: bool = Field(default=False, exclude=True)
    """Whether it words a stock idea. That leaves the worker as a note."""


class Drafts(Value):
    """Best first, and possibly fewer than were asked for."""

    lines: tuple[Draft, ...]
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    """Time spent writing, without model loading."""


class WriteJob(Job[Drafts]):
    """Write up to `n` lines that differ. With recipes, they are served in order, one line each at most."""

    kind: ClassVar[str] = "write"
    result: ClassVar[type[Value]] = Drafts

    brief: Brief
    rules: Rules = Rules()
    style: Style = "slogan"
    n: int = 6
    seed: int
    recipes: tuple[Recipe, ...] = ()
    good: tuple[str, ...] = ()
    """Lines to learn from: the campaign's best, or a brand's examples."""
    bad: tuple[str, ...] = ()
    note: str | None = None
    """A person's steer for this round, such as "warmer"."""
    seen: tuple[str, ...] = ()
    """Lines already shown, which must not come back, even nearly."""
    angle_weights: dict[Angle, float] = {}  # noqa: RUF012 - pydantic copies defaults
    """How much more or less to try each angle than usual. Missing means 1, and 0 rules an angle out."""
    preferred_words: int | None = None
    """The length this team tends to vote for."""
    decoding: Decoding | None = None
