"""The verbs with which people ask for work, in the forms that requests use."""

from agents.gates.prose import read_lists, word_set, words

_ENGLISH = read_lists("verbs.en")
_SPANISH = read_lists("verbs.es")
_LISTS = read_lists("verbs")
_IRREGULAR = {verb: forms for verb, *forms in map(str.split, _LISTS["irregular"].splitlines())}
_CLITICS = ("", "lo", "la", "los", "las", "le", "les", "me", "selo")
_NOT_VERBS = word_set(_LISTS["not_verbs"])


def _spanish_forms(infinitive: str) -> set[str]:
    stem, vowel = infinitive[:-2], infinitive[-2]
    familiar = stem + ("a" if vowel == "a" else "ye" if stem.endswith("u") else "e")
    subjunctive = (stem[:-1] + "c" if stem.endswith("z") else stem) + ("es" if vowel == "a" else "as")
    bases = [infinitive, familiar, stem + vowel, *_IRREGULAR.get(infinitive, ())]
    return {base + clitic for base in bases for clitic in _CLITICS} | {subjunctive}


def _forms() -> dict[str, str]:
    kinds = {
        form: kind
        for kind, verbs in _SPANISH.items()
        for verb in verbs.split()
        for form in _spanish_forms(verb) - _NOT_VERBS
    }
    return kinds | {verb: kind for kind, verbs in _ENGLISH.items() for verb in verbs.split()}


KIND_OF_VERB = _forms()
CHANGES = ("add", "fix", "remove", "change")


def opens_with_verb(text: str) -> bool:
    return any(word in KIND_OF_VERB for word in words(text[:40])[:1])
