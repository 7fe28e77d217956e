"""One request's plan for a local model: which angles and keywords to try, how often, and when it has enough."""

import random
from collections import Counter
from collections.abc import Sequence

import torch

from catchline.engine.text.phrases import mentions
from catchline.engine.text.rhyme import has_rhyme, rhymes
from catchline.engine.writing import ANGLES, Angle, WriteJob
from catchline.models.writer.corpus import Idea
from catchline.models.writer.inspiration import pick
from catchline.models.writer.lessons import encode
from catchline.models.writer.prompts import describe_job
from catchline.models.writer.search import Guide, Search, Stem
from catchline.models.writer.shape_guide import Lexicon, ShapeGuide
from catchline.models.writer.shortlist import Shortlist, selling_points
from catchline.models.writer.source import LanguageModel
from catchline.models.writer.tree import Growth, Tree
from catchline.models.writer.vocabulary import Vocabulary
from catchline.models.writer.word_guide import LONG_STYLES, Limits, WordGuide

# Angles that come out presentable more often get more tries.
ANGLE_SHARES: dict[Angle, float] = {
    "benefit": 4.5, "dare": 2, "contrast": 2, "image": 2, "question": 1, "wordplay": 1.5, "rhyme": 0.5,
}  # fmt: skip
_LINE_TOKENS = 9
_SPARE_WAVES = 3
_HARD_EFFORT = 1.25  # Half the tries under a rule are lost, and a wider wave costs far less than another.
_RHYME_PARTNERS = 7
_IDEA_COST = 4.5  # Reading an idea and wording it takes as long as so many free tries.
_FEWEST_FREE = 1


class Commission:
    def __init__(
        self,
        job: WriteJob,
        model: LanguageModel,
        vocabulary: Vocabulary,
        lexicon: Lexicon,
        *,
        effort: float = 1,
        ideas: Sequence[Idea] = (),
    ) -> None:
        self.job, self.shortlist = job, Shortlist(job)
        self._model, self._vocabulary, self._lexicon = model, vocabulary, lexicon
        self._rng = random.Random(job.seed)
        self._generator = torch.Generator(vocabulary.device).manual_seed(self._rng.getrandbits(63))
        # Longer lines get fewer tries, so that they take about as long as a plain request.
        usual_tries = effort * min(12 + 5 * job.n, 24 + 3 * job.n)
        required = sum(len(vocabulary.spell(f" {phrase}")) for phrase in job.rules.include)
        tokens = max(_LINE_TOKENS - 3 + 1.2 * required, _LINE_TOKENS * (1.7 if job.style in LONG_STYLES else 1))
        self._planned = max(job.n + 4, round(usual_tries * _LINE_TOKENS / tokens))
        self._line_tokens, self._allowance = tokens, usual_tries * _LINE_TOKENS
        if (job.rules.include or job.rules.max_chars) and not (job.rules.format or job.recipes):
            self._planned = round(self._planned * _HARD_EFFORT)
            self._allowance *= 0.7  # Their first wave has more passes, so a second would double a plain request's time.
        self._ideas = pick(job, ideas, self._rng)
        self._wordings = round(effort**0.5)
        self._searches: list[Search] = []
        self._tried = max(0, min(round(_IDEA_COST * len(self._ideas)), self._planned - _FEWEST_FREE))
        self._spare_waves = 0
        self._partners: list[str] = []
        self._withdrawn = False

    def read(self, growth: Growth, top: int) -> None:
        """Add the brief to the tree."""
        self.node = growth.add(top, encode(self._model.tokenizer, describe_job(self.job)))

    def withdraw(self) -> None:
        self._withdrawn = True
        for search in self._searches:
            search.live.clear()

    def find_rhymes(self, tree: Tree) -> None:
        """Ask which of a word's rhymes the model would put beside it. The tree is left as it was."""
        rules = self.job.rules
        if not rules.rhyme or has_rhyme(" ".join(rules.include), rules.rhyme):
            return
        growth = tree.growth()
        probe = f"{describe_job(self.job)}Use: {rules.rhyme};"
        growth.want(growth.add(tree.top, encode(self._model.tokenizer, probe)))
        row = tree.grow(growth)[0].cpu()
        tree.cut(growth.first)
        room = (rules.max_chars or 10_000) - sum(len(phrase) + 1 for phrase in rules.include)
        fitting = (w for w in rhymes(rules.rhyme) if len(w) <= room and not any(mentions(w, b) for b in rules.avoid))
        spelt = {word: self._vocabulary.spell(f" {word}") for word in list(fitting)[:60]}
        self._partners = sorted(spelt, key=lambda word: 8 * len(spelt[word]) - float(row[spelt[word][0]]))

    def next_wave(self, width: int) -> Search | None:
        """Up to `width` more tries, or None when the request has what it needs or has had its share."""
        if self._withdrawn:
            return None
        tries = self._planned - self._tried
        if tries <= 0:
            found = len(self.shortlist.chosen())
            missing = self.job.n - found
            if not missing or self._spare_waves == _SPARE_WAVES + self.job.n // 20:
                return None
            tries = min(self._planned, 3 + 4 * missing)
            spent = sum(search.spent for search in self._searches)
            if found >= self.shortlist.enough and spent + tries * self._line_tokens > self._allowance:
                return None
            self._spare_waves += 1
        inspired = self._idea_stems((width - 1) // self._wordings)
        tries = min(tries, width - self._wordings * len(inspired))
        self._tried += tries
        fewest = max(round(0.4 * tries), min(2 * self.job.n + 4, round(0.6 * tries)))
        if self.job.rules.shape or self.job.recipes:  # The critic cannot tell which will meet theirs.
            fewest = tries
        stems, fewest = self._stems(tries) + inspired, fewest + len(inspired)
        self._searches.append(Search(stems, self.node, self._vocabulary, self._generator, fewest=fewest))
        return self._searches[-1]

    def _stems(self, tries: int) -> list[Stem]:
        job, include = self.job, self.job.rules.include
        partners = self._partners[: _RHYME_PARTNERS * (1 + self._spare_waves)]
        if job.recipes and not self._spare_waves:
            stems = []
            for index, count in self._share(tries, dict.fromkeys(range(len(job.recipes)), 1.0)).items():
                recipe, phrases = job.recipes[index], [*include, *self._rng.sample(partners, bool(partners))]
                for keyword in recipe.keywords:
                    if len(" ".join([*phrases, keyword])) + 10 <= (job.rules.max_chars or 10_000):
                        phrases.append(keyword)
                angle: Angle = self._rng.choice(list(self._angles(8))) if recipe.angle is None else recipe.angle
                stems.append(self._stem(angle, phrases, self._guide(phrases, index), count, index))
            return stems
        if partners:
            shares = self._share(tries, dict.fromkeys(range(len(partners)), 1.0))
            pairs = [([*include, partners[index]], count) for index, count in shares.items()]
            return [self._stem("rhyme", phrases, self._guide(phrases), count) for phrases, count in pairs]
        points = () if self._spare_waves else selling_points(job)
        stems = []
        for index, share in self._share(tries, dict(enumerate([2.0] + [1.0] * len(points)))).items():
            phrases = list(dict.fromkeys([*include, *points[index - 1 : index]] if index else include))
            guide = self._guide(phrases)
            stems += [self._stem(angle, phrases, guide, count) for angle, count in self._angles(share).items()]
        return stems

    def _idea_stems(self, most: int) -> list[Stem]:
        """Each idea has a guide of its own, so that only its own wordings are kept from opening alike."""
        ideas, self._ideas = self._ideas[:most], self._ideas[most:]
        guides = [WordGuide(Limits(self.job, (), idea.text), self._vocabulary) for idea in ideas]
        return [self._stem("benefit", (), g, self._wordings, idea=idea) for idea, g in zip(ideas, guides, strict=True)]

    def _angles(self, tries: int) -> Counter[Angle]:
        weights = {angle: ANGLE_SHARES[angle] * self.job.angle_weights.get(angle, 1.0) for angle in ANGLES}
        shares = self._share(tries, dict(enumerate(weights.values() if any(weights.values()) else [1.0])))
        return Counter({ANGLES[index]: count for index, count in shares.items()})

    def _share(self, tries: int, weights: dict[int, float]) -> Counter[int]:
        """Split the tries in proportion to the weights, with the remainders drawn by lot."""
        shares, mark, total = Counter[int](), self._rng.random(), sum(weights.values())
        for key, weight in weights.items():
            mark += tries * weight / total
            if whole := int(mark):
                shares[key], mark = whole, mark - whole
        return shares

    def _guide(self, phrases: Sequence[str], recipe: int | None = None) -> Guide:
        job = self.job
        limits = Limits(job, phrases)
        # If the shape has yielded too few lines by the last wave, the nearest free lines will have to do.
        if job.rules.shape and self._spare_waves < 2:
            guide = ShapeGuide(limits, self._vocabulary, self._lexicon, strict=not self._spare_waves)
            if guide.possible:
                return guide
        place = None if recipe is None else job.recipes[recipe].offer_position
        return WordGuide(limits, self._vocabulary, urge=1.5 * self._spare_waves, place=place)

    def _stem(
        self,
        angle: Angle,
        phrases: Sequence[str],
        guide: Guide,
        tries: int,
        recipe: int | None = None,
        idea: Idea | None = None,
    ) -> Stem:
        template, tokenizer, rules = self._model.template, self._model.tokenizer, self.job.rules
        max_chars = rules.max_chars or (6 * len(rules.shape) if rules.shape else None)
        if (
            max_chars and max_chars > 16
        ):  # Models overrun, so ask for less, and less again once lines have fallen short.
            max_chars -= 12 if self._spare_waves and max_chars > 30 else 4
        if self.job.style == "sms" and rules.brand and rules.brand not in phrases:
            phrases = [rules.brand, *phrases]  # A text message should say who sent it.
        tokens = encode(tokenizer, template.stem(angle, phrases, max_chars, idea.text if idea else ""))
        return Stem(tokens + encode(tokenizer, template.handover, markup=True), guide, tries, angle, recipe, idea)
