"""The report's own words, in English and Spanish."""

from schemas.base import Lang

_WORDS = {
    "review": ("Review", "Revisión"),
    "incomplete": ("Incomplete review", "Revisión incompleta"),
    "nothing": ("nothing to review", "nada que revisar"),
    "clean": ("no findings", "sin hallazgos"),
    "empty": (
        "The diff is empty, so no model was called.",
        "El diff está vacío; no se llamó a ningún modelo.",
    ),
    "all_skipped": (
        "Every file was skipped by rule, so no model was called.",
        "Todos los archivos se omitieron por regla; no se llamó a ningún modelo.",
    ),
    "has_gaps": (
        "Part of this review was not done, so there may be problems that it does not show.",
        "Parte de esta revisión no se hizo, así que puede haber problemas que no muestra.",
    ),
    "critical": ("critical", "crítico"),
    "warning": ("warning", "aviso"),
    "info": ("info", "nota"),
    "findings": ("Findings", "Hallazgos"),
    "unconfirmed": ("Unconfirmed", "Sin confirmar"),
    "unconfirmed_means": (
        "These name a place that is not in the change.",
        "Estos señalan un lugar que no está en el cambio.",
    ),
    "reproduced": ("reproduced", "reproducido"),
    "reproduced_with": ("Reproduced with:", "Reproducido con:"),
    "outside": ("outside the change", "fuera del cambio"),
    "disputed": (
        "disputed: the synthesis left it out or lowered it",
        "en disputa: la síntesis lo omitió o lo rebajó",
    ),
    "not_reviewed": ("Not reviewed", "Sin revisar"),
    "lock_file": ("lock file", "archivo de bloqueo"),
    "generated": ("generated file", "archivo generado"),
    "vendored": ("vendored file", "archivo de terceros"),
    "binary": ("binary file", "archivo binario"),
    "no_content": ("the diff names it without its text", "el diff lo nombra sin su texto"),
    "budget": ("no budget", "sin presupuesto"),
    "failed": ("failed", "falló"),
    "more": ("The rest is in the JSON report.", "El resto está en el informe JSON."),
    "files": ("Files reviewed: {}.", "Archivos revisados: {}."),
    "left_out": ("Lesser findings left out as noise: {}.", "Hallazgos menores descartados como ruido: {}."),
    "off_head": (
        "The diff does not apply to a repository here, so the reviewers saw only its hunks of those files.",
        "El diff no se aplica a un repositorio de aquí; de esos archivos solo se vieron los fragmentos.",
    ),
    "small_model": (
        "The small embedded model made this review; do not rely on it.",
        "Esta revisión es del modelo pequeño integrado; no te fíes de ella.",
    ),
    "informs": (
        "Models wrote this to inform a person. It approves nothing.",
        "Lo escribieron modelos para informar a una persona. No aprueba nada.",
    ),
}


def words(key: str, lang: Lang) -> str:
    return _WORDS[key][lang == "es"]
