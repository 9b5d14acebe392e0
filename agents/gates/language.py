"""Tells English from Spanish, and both from the languages that the gates cannot judge."""

import re
from typing import Literal

from agents.gates.prose import prose, word_set, words

Language = Literal["en", "es", "other"]

_ENGLISH = word_set(
    """
    the to of and is it its that this these those for with on in at from by be are was were not an or as
    if when should must can could would will we you i my our your me please pls make add fix remove rename
    write update change create delete show improve clean up out all so but what why how where which there
    has have does do doesnt dont isnt cant broken work works working fails better faster more some
    something stuff thing things it into use new yes thanks go ahead help optimise optimize review explain
    implement everything them they again
    """
)
_SPANISH = word_set(
    """
    el la los las un una unos unas de del al en y o que por para con sin se es son esta estan este esto ese
    esa eso lo le les me mi mis su sus tu te nos si ya hay muy mas pero como cuando donde porque cual todo
    toda todos todas tambien algo debe deberia tiene quiero necesito puedes favor porfa haz hace hacer hazlo
    arregla arreglalo anade agrega crea cambia quita elimina borra mejora mejoralo optimiza limpia revisa
    escribe pon actualiza implementa corrige muestra explica funciona falla anda sirve va bien mal mejor
    rapido archivo fichero pagina codigo usuario usuarios boton ahora cada entre sobre desde hasta solo dale
    vale gracias hola sigue adelante nada dos tres ejecuta refactoriza documenta renombra pruebas da sale ni
    ha no ayuda datos falta faltan aplica acelera rendimiento mejores ayer jala tira ocupamos necesitamos
    queremos prepara configura traduce instala sube
    """
)
# Portuguese, French, Italian, Catalan, German, Dutch, Polish, Turkish, Swedish and Indonesian: only words
# that are neither Spanish nor English.
_OTHER = word_set(
    """
    nao uma um com ao aos das na nas em voce isso isto esse essa tambem quando muito mais fazer faca
    adicione adicionar adiciona corrija melhore melhorar melhora arquivo erro botao tela pelo pela seu sua
    meu tudo ou deve foi estao coisa senha conserte desempenho teste testes des du et est une pour dans avec
    sur pas ne qui ce cette il je nous vous au aux ajoute ajouter ajoutez corriger ameliore ameliorer
    fichier quand tout toute fonctionne marche peux fais bouton erreur doit etre mais supprime connexion
    utilisateur di che della dello delle nel nella gli sono questo questa aggiungi correggi migliora
    funziona errore piu anche tutto dei alla codice sul pulsante amb els aquest aquesta afegeix perque
    fitxer millora quan der die und ist nicht ein eine einen mit fur auf den dem zu bitte wenn soll sollte
    fuge hinzu im ich wird mach mache funktioniert fehler datei von beim besser schneller verbessere het een
    niet voor voeg naar maak werkt wordt zijn nie sie jest dodaj napraw zeby dla oraz dziala popraw bir ve
    icin ekle duzelt bu och att inte som lagg yang dan untuk tidak dengan tambahkan
    """
)
_NOT_WORDS = re.compile(r"`[^`\n]*`|\"[^\"\n]*\"|(?<!\S)(?![a-z]*+ )\S*?\w[/_.@]\w\S*")
_SPANISH_ENDINGS = tuple(
    word_set("cion ciones dad mente ando iendo ado ada ados adas ido ida alo ala elo rlo rla iza")
)
_ENGLISH_ENDINGS = ("ing", "tion", "ed", "ly", "ght", "ness", "ck")
_OTHER_SCRIPT = re.compile(r"[^\W\d\x00-\u036f]")
_FOREIGN_LETTER = re.compile("[ãõçàèìòùâêîôûäößłąęśżźćışğåøæčřěžơưđ]")


def detect(text: str) -> Language:
    """English when nothing tells: it is the language of code."""
    sample = _NOT_WORDS.sub(" ", prose(text[:8000])[:1500]).lower()
    if (foreign := len(_OTHER_SCRIPT.findall(sample))) and foreign > 0.25 * sum(map(str.isalpha, sample)):
        return "other"
    found = words(sample)
    longer = [word for word in found if len(word) > 4]
    english, spanish, other = (
        float(sum(map(known.__contains__, found))) for known in (_ENGLISH, _SPANISH, _OTHER)
    )
    # "no" and "me" must not decide: they are English too.
    spanish -= 0.9 * found.count("no") + 0.5 * found.count("me")
    marked = min(2, len(_FOREIGN_LETTER.findall(sample))) if other else 0
    # Its neighbours share many of Spanish's small words, so a few of their own outweigh more of those.
    if other + marked >= 2 and other + marked > max(english, 0.45 * spanish):
        return "other"
    spanish += 0.5 * sum(word.endswith(_SPANISH_ENDINGS) for word in longer)
    spanish += 0.5 * sum(map(sample.count, "ñ¿¡áéíóú"))
    english += 0.3 * sum(word.endswith(_ENGLISH_ENDINGS) or "th" in word or "sh" in word for word in longer)
    return "es" if spanish > english + 0.2 else "en"
