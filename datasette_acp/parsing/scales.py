"""Worded answer scales in English and French: which scale a label belongs to, and its rank."""

import re
from dataclasses import dataclass

from .names import split_words

NEUTRAL_SCALE = "neutral"  # a midpoint that fits any scale
# For each scale, its positive words and their antonyms.
POLAR_WORDS = {
    "agreement": ("agree accord", "disagree desaccord"),
    "satisfaction": (
        "satisfied satisfait satisfaite satisfaisant satisfaisante",
        "dissatisfied unsatisfied insatisfait insatisfaite insatisfaisant insatisfaisante",
    ),
    "importance": ("important importante", "unimportant"),
    "likelihood": ("likely probable", "unlikely improbable"),
    "favourability": (
        "favorable favourable favorably favourably",
        "unfavorable unfavourable unfavorably unfavourably defavorable",
    ),
    "support": ("support favor favour", "oppose"),
    "approval": ("approve", "disapprove"),
}
# The words around a polar word, by the rank that they give it. A negative rank negates it.
MODIFIERS = {
    -4: "not at all|pas du tout|absolument pas",
    -2: "not|do not|don t|pas",
    -1: "not very|not so|not too|not that|not really|peu|plutot pas|pas tres|pas vraiment",
    1: "slightly|a little|mildly|un peu|legerement",
    1.2: "somewhat|tend to|partly|partially|plutot",
    1.4: "moderately|moyennement|moderement",
    1.6: "fairly|rather|mostly|assez",
    2: "",
    2.5: "quite",
    3: "very|strongly|highly|tres|fortement",
    4: "extremely|completely|totally|entirely|definitely|very strongly|tout a fait|extremement"
    "|totalement|completement|entierement",
}
IGNORED_WORDS = {"i", "am", "je", "suis", "d", "en", "e"}
MIDPOINTS = "neutral|neutre|undecided|indecis|indifferent|neither|ni l un ni l autre"
# Scales without a polar word: their labels from lowest to highest, with synonyms.
LISTED_SCALES = {
    "frequency": (
        "never|jamais|none of the time",
        "almost never|hardly ever|very rarely|presque jamais|tres rarement",
        "rarely|seldom|rarement|a little of the time",
        "yearly|once a year|less than monthly",
        "monthly|once a month",
        "weekly|once a week",
        "daily|once a day",
        "occasionally|once in a while|occasionnellement|de temps en temps",
        "sometimes|some of the time|parfois|quelquefois",
        "about half the time|half the time",
        "fairly often|quite often|assez souvent",
        "often|frequently|souvent|frequemment",
        "very often|very frequently|tres souvent",
        "usually|most of the time|la plupart du temps",
        "almost always|nearly always|presque toujours",
        "always|all of the time|all the time|toujours|tout le temps",
    ),
    "intensity": (
        "not at all|pas du tout",
        "very little|not very|tres peu",
        "a little|a little bit|slightly|un peu|several days",
        "somewhat",
        "moderately|a moderate amount|moyennement|moderement|more than half the days",
        "quite a bit|quite a lot|assez",
        "very|a lot|beaucoup|nearly every day",
        "very much|a great deal",
        "extremely|completely|enormement|extremement|tout a fait",
    ),
    "quality": (
        "terrible|awful|extremely poor|extremely bad",
        "very poor|very bad|tres mauvais|tres mauvaise|tres mal",
        "poor|bad|mauvais|mauvaise|mal",
        "below average|mediocre|insuffisant",
        "fair|passable|acceptable",
        "average|ok|okay|moyen|moyenne|neither good nor bad|neither good nor poor"
        "|ni bon ni mauvais",
        "above average|fairly good|assez bon|assez bonne|assez bien",
        "good|bon|bonne|bien",
        "very good|tres bon|tres bonne|tres bien",
        "excellent|excellente|extremely good",
        "outstanding|exceptional",
    ),
}
QUALITY_MIDPOINT_RANK = 5
_NON_ANSWER = re.compile(
    r"\b(don t know|dont know|do not know|not sure|unsure|no opinion|no answer|no response"
    r"|not applicable|does not apply|doesn t apply|prefer not|rather not|refused?|declined?"
    r"|skipped|unfamiliar|never heard|can t say|cannot say|can t choose|unknown|not stated"
    r"|not answered|not asked|dk|nsp|nspp|nr|ne sai[st] pas|sais pas|sans opinion|sans avis"
    r"|sans reponse|sans objet|ne se prononce pas|non concernee?|non applicable|non reponse"
    r"|refus|prefere ne pas|inconnu)\b"
)


@dataclass(frozen=True)
class ScalePosition:
    scale: str
    rank: float
    polar_word: str = ""

    @property
    def is_antonym(self) -> bool:
        """As "disagree" is, which shows that the scale is symmetric."""
        return bool(self.polar_word) and _POLARITIES[self.polar_word][1] < 0


def _index_phrases(phrases_by_rank: dict[float, str]) -> dict[str, float]:
    return {
        phrase: rank for rank, phrases in phrases_by_rank.items() for phrase in phrases.split("|")
    }


_MODIFIER_RANKS = _index_phrases(MODIFIERS)
_POLARITIES = {
    word: (scale, sign)
    for scale, word_lists in POLAR_WORDS.items()
    for sign, words in zip((1, -1), word_lists, strict=True)
    for word in words.split()
}
_LISTED_POSITIONS = {
    phrase: ScalePosition(scale, rank)
    for scale, labels in LISTED_SCALES.items()
    for phrase, rank in _index_phrases(dict(enumerate(labels))).items()
} | dict.fromkeys(MIDPOINTS.split("|"), ScalePosition(NEUTRAL_SCALE, 0))


def is_non_answer(label: str) -> bool:
    """Whether `label` is "Don't know" or its like."""
    return bool(_NON_ANSWER.search(" ".join(split_words(label.lower()))))


def find_scale_position(label: str) -> ScalePosition | None:
    words = split_words(re.sub(r"\(.*?\)", "", label).lower())
    if position := _LISTED_POSITIONS.get(" ".join(words)):
        return position
    polar_word = next((word for word in words if word in _POLARITIES), None)
    if polar_word is None:
        return None
    scale, sign = _POLARITIES[polar_word]
    if words[0] in ("neither", "ni"):
        return ScalePosition(scale, 0)
    modifier = " ".join(word for word in words if word != polar_word and word not in IGNORED_WORDS)
    rank = _MODIFIER_RANKS.get(modifier)
    return None if rank is None else ScalePosition(scale, sign * rank, polar_word)


def find_intensity(label: str) -> float | None:
    """The rank of the modifier in a label of any scale, as in "Yes, somewhat rude"."""
    text = f" {' '.join(split_words(label.lower()))} "
    phrases = [phrase for phrase in _MODIFIER_RANKS if phrase and f" {phrase} " in text]
    if not phrases:
        return None
    # "Not rude at all" splits its modifier.
    return -4 if " at all " in text else _MODIFIER_RANKS[max(phrases, key=len)]


def has_scale_words(label: str) -> bool:
    return bool(find_scale_position(label) or find_intensity(label) or is_non_answer(label))
