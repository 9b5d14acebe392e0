"""The verbs with which people ask for work, in the forms that requests use."""

from agents.gates.prose import word_set, words

_ENGLISH = {
    "add": """
        add create implement build write make set setup introduce support allow let enable generate give
        provide put show display send integrate install publish expose offer design draft configure turn
        wire hook include dockerize localize internationalize get start schedule
    """,
    "fix": """
        fix correct repair resolve solve debug patch address investigate stop prevent handle restore look
        figure
    """,
    "remove": "remove delete drop disable hide strip purge deprecate archive kill retire revert undo",
    "change": """
        change update upgrade bump migrate move rename replace switch swap convert port refactor rewrite
        extract split merge redesign translate improve optimize optimise clean tidy speed reduce increase
        lower raise rework simplify cache compress encrypt rotate paginate sort limit restrict validate lock
        block pin center format downgrade reorganize restructure modernize polish shorten resize require cut
        extend adjust tweak regenerate retrain log track export import deploy redirect retry throttle
        automate
    """,
    "step": """
        use keep run check verify ensure confirm read open click press go select enter load save store
        return print call pass mark parse fetch try see tell ask commit push leave note mention cover reject
        accept skip ignore treat count fill notify email warn filter apply follow reuse find test document
        do take choose
    """,
    "explain": """
        explain review describe summarize summarise list analyze analyse audit compare propose suggest
    """,
}
_SPANISH = {
    "add": """
        anadir agregar crear implementar construir escribir hacer montar armar poner meter incorporar
        permitir habilitar activar generar dar mostrar enviar mandar integrar instalar publicar exponer
        disenar configurar incluir sumar preparar desarrollar soportar admitir dockerizar programar conectar
        redactar
    """,
    "fix": """
        arreglar corregir reparar resolver solucionar depurar investigar averiguar evitar impedir restaurar
        mirar acomodar checar
    """,
    "remove": """
        quitar eliminar borrar sacar desactivar deshabilitar ocultar apagar archivar retirar revertir
        deshacer
    """,
    "change": """
        cambiar actualizar subir bajar migrar mover renombrar reemplazar sustituir convertir pasar portar
        refactorizar reescribir extraer dividir separar unificar redisenar traducir mejorar optimizar
        limpiar acelerar reducir aumentar simplificar cachear comprimir cifrar rotar paginar ordenar limitar
        restringir validar bloquear fijar centrar formatear reorganizar modernizar pulir ajustar modificar
        regenerar reentrenar registrar exportar importar desplegar redirigir reintentar automatizar rehacer
        ampliar dejar adaptar renovar
    """,
    "step": """
        usar utilizar mantener conservar ejecutar correr comprobar verificar asegurar confirmar leer abrir
        pulsar ir seleccionar entrar cargar guardar devolver imprimir llamar marcar descargar probar ver
        decir preguntar anotar cubrir rechazar aceptar ignorar tratar contar rellenar avisar notificar
        filtrar aplicar seguir buscar testear documentar lanzar responder elegir indicar declarar
    """,
    "explain": "explicar revisar describir resumir listar analizar auditar comparar proponer sugerir",
}
_IRREGULAR = {
    "hacer": "haz haga hagas hagamos",
    "rehacer": "rehaz",
    "deshacer": "deshaz",
    "poner": "pon pongas",
    "exponer": "expon",
    "proponer": "propon",
    "mantener": "manten",
    "mostrar": "muestra muestres",
    "corregir": "corrige corrijas",
    "resolver": "resuelve resuelvas",
    "devolver": "devuelve",
    "mover": "mueve muevas",
    "convertir": "convierte conviertas",
    "revertir": "revierte",
    "impedir": "impide",
    "desplegar": "despliega despliegues",
    "comprobar": "comprueba",
    "probar": "prueba",
    "elegir": "elige",
    "sugerir": "sugiere",
    "seguir": "sigue",
    "renovar": "renueva",
    "agregar": "agregues",
    "sacar": "saques",
    "decir": "dime",
    "dar": "dale dales dame",
}
_CLITICS = ("", "lo", "la", "los", "las", "le", "les", "me", "selo")
_NOT_VERBS = word_set("da de des di i ve ves vela velo dala ile ies irla is ias ila ye")


def _spanish_forms(infinitive: str) -> set[str]:
    stem, vowel = infinitive[:-2], infinitive[-2]
    familiar = stem + ("a" if vowel == "a" else "ye" if stem.endswith("u") else "e")
    subjunctive = (stem[:-1] + "c" if stem.endswith("z") else stem) + ("es" if vowel == "a" else "as")
    bases = [infinitive, familiar, stem + vowel, *_IRREGULAR.get(infinitive, "").split()]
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
KINDS = tuple(_ENGLISH)
CHANGES = ("add", "fix", "remove", "change")


def opens_with_verb(text: str) -> bool:
    return any(word in KIND_OF_VERB for word in words(text[:40])[:1])
