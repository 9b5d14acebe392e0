"""The verbs with which people ask for work, in the forms that requests use."""

import re

from agents.gates.prose import read_lists, word_set, words

_ENGLISH = read_lists("verbs.en")
_SPANISH = read_lists("verbs.es")
_LISTS = read_lists("verbs")
_IRREGULAR = {verb: forms for verb, *forms in map(str.split, _LISTS["irregular"].splitlines())}
_CLITICS = ("", *_LISTS["clitics"].split())
_NOT_VERBS = word_set(_LISTS["not_verbs"])


def _spanish_forms(infinitive: str) -> set[str]:
    stem, vowel = infinitive[:-2], infinitive[-2]
    if vowel == "a":
        familiar, ending = stem + "a", "es"
    elif stem.endswith("u"):
        familiar, ending = stem + "ye", "as"
    else:
        familiar, ending = stem + "e", "as"
    subjunctive = re.sub("z$", "c", stem) + ending
    bases = [infinitive, familiar, stem + vowel, *_IRREGULAR.get(infinitive, ())]
    return {base + clitic for base in bases for clitic in _CLITICS} | {subjunctive}


def _forms() -> dict[str, str]:
    kinds = {}
    for kind, verbs in _SPANISH.items():
        for verb in verbs.split():
            kinds.update(dict.fromkeys(_spanish_forms(verb) - _NOT_VERBS, kind))
    for kind, verbs in _ENGLISH.items():
        kinds.update(dict.fromkeys(verbs.split(), kind))
    return kinds


KIND_OF_VERB = _forms()
CHANGES = ("add", "fix", "remove", "change")


def opens_with_verb(text: str) -> bool:
    return any(word in KIND_OF_VERB for word in words(text[:40])[:1])
