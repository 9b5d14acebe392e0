"""What the Reflexive agent can ask about, in both languages."""

from typing import NamedTuple

from schemas.base import Lang


class Wording(NamedTuple):
    question: str
    """`{}` stands for the request's own words for its subject."""
    blank: str
    """The line that it adds to the reformulation."""
    options: tuple[str, ...] = ()


OPENING: dict[Lang, str] = {
    "en": "To do this well, I need to know:",
    "es": "Para ejecutar esto bien, necesito saber:",
}
UNNAMED: dict[Lang, str] = {"en": "this", "es": "esto"}

_ENGLISH = {
    "missing_file": Wording("I can't find {} in the repository. Which file do you mean?", "File: [its path]"),
    "steps": Wording(
        "What steps show the problem with {}, and what happens then? Paste the error if there is one.",
        "When I [steps], [what happens, with the error].",
    ),
    "expected": Wording("When {} is working, what result should you see?", "It should [expected result]."),
    "metric": Wording(
        "What number should we reach for {}, and where is it today?",
        "Target: [operation] from [figure today] to [figure wanted].",
        ("response time, in ms", "memory, in MB", "requests or users at once"),
    ),
    "goal": Wording(
        "What bothers you most about {} today, and what would count as better?",
        "Goal: [what is wrong today] becomes [measurable result].",
        (
            "easier to read, same behaviour",
            "faster, with a target",
            "a specific error fixed",
            "easier to use",
        ),
    ),
    "look": Wording(
        "What should look or read differently in {}? An example to follow would do.",
        "Change [element] to [how it should look or read].",
        ("layout and spacing", "colours and type", "the wording", "fewer steps"),
    ),
    "criterion": Wording(
        "What rule should decide for {}? One case and its outcome is enough.",
        "Rule: when [condition], [action].",
    ),
    "reference": Wording(
        "You point to something I can't see from here. Can you paste it, or name the file or commit?",
        "Reference: [the text, file or commit].",
    ),
    "start": Wording(
        "That covers a lot of ground. Which part should I start with?", "Start with [one module]."
    ),
    "first": Wording(
        "Which of these comes first? The rest can follow as separate tasks.", "First: [one change]."
    ),
    "value": Wording(
        "What exactly do you want for {}: which values, names or text?", "Use [the exact values]."
    ),
    "behaviour": Wording(
        "For {}, what should someone be able to do that they can't today? One example is enough.",
        "When [who does what], [what should happen].",
    ),
    "change": Wording(
        "What should be different about {} when I'm done?", "Today [what happens]; I want [result]."
    ),
    "cases": Wording(
        "Which cases should the tests cover?",
        "Cover [input] giving [result].",
        ("the usual path", "invalid input and errors", "a bug that already happened"),
    ),
    "focus": Wording(
        "What should I look for in {}?",
        "Look for [kind of problem].",
        ("bugs", "security", "speed", "readability"),
    ),
    "driver": Wording(
        "What problem should the new design solve, and what must stay as it is?",
        "It must solve [problem] and keep [constraint].",
    ),
    "where": Wording("Which file, screen or command is this about?", "Where: [file, screen or command]."),
    "done": Wording(
        "How will you check that it is done?",
        "Done when [something you can observe].",
        ("a test passes", "a command gives a certain output", "something shows on a screen"),
    ),
    "example": Wording(
        "Can you give one real example, as it is now and as you want it?",
        "For example, [now] becomes [wanted].",
    ),
}
_SPANISH = {
    "missing_file": Wording(
        "No encuentro {} en el repositorio. ¿A qué archivo te refieres?", "Archivo: [su ruta]"
    ),
    "steps": Wording(
        "¿Con qué pasos se ve el problema con {}, y qué ocurre entonces? Si sale un error, pégalo.",
        "Al [pasos], [qué ocurre, con el error].",
    ),
    "expected": Wording("¿Qué resultado esperabas ver en {}?", "Debería [resultado esperado]."),
    "metric": Wording(
        "¿Qué cifra hay que alcanzar en {}, y cuál es la de hoy?",
        "Meta: [operación] de [cifra actual] a [cifra deseada].",
        ("tiempo de respuesta, en ms", "memoria, en MB", "peticiones o usuarios a la vez"),
    ),
    "goal": Wording(
        "¿Qué es lo que más te molesta hoy de {}, y qué contaría como mejora?",
        "Objetivo: pasar de [lo que está mal hoy] a [resultado medible].",
        (
            "más legible, sin cambiar lo que hace",
            "más rápido, con una meta",
            "corregir un error",
            "más fácil de usar",
        ),
    ),
    "look": Wording(
        "¿Qué debería verse o leerse distinto en {}? Me sirve un ejemplo a seguir.",
        "Cambia [elemento] por [cómo debe verse o leerse].",
        ("disposición y márgenes", "colores y tipografía", "los textos", "menos pasos"),
    ),
    "criterion": Wording(
        "¿Con qué regla se decide en {}? Basta un caso y su resultado.",
        "Regla: cuando [condición], [acción].",
    ),
    "reference": Wording(
        "Mencionas algo que no veo desde aquí. ¿Puedes pegarlo, o decirme el archivo o el commit?",
        "Referencia: [el texto, archivo o commit].",
    ),
    "start": Wording("Eso abarca mucho. ¿Por qué parte empiezo?", "Empieza por [un módulo]."),
    "first": Wording("¿Qué va primero? Lo demás puede ir en tareas aparte.", "Primero: [un solo cambio]."),
    "value": Wording(
        "¿Qué quieres exactamente para {}: qué valores, nombres o texto?", "Usa [los valores exactos]."
    ),
    "behaviour": Wording(
        "Con {}, ¿qué debería poder hacer alguien que hoy no puede? Basta un ejemplo.",
        "Cuando [quién hace qué], [qué debe pasar].",
    ),
    "change": Wording(
        "¿Qué tiene que ser distinto en {} cuando termine?", "Hoy [qué pasa]; quiero [resultado]."
    ),
    "cases": Wording(
        "¿Qué casos deben cubrir los tests?",
        "Cubre que [entrada] da [resultado].",
        ("el camino habitual", "entradas inválidas y errores", "un fallo que ya ocurrió"),
    ),
    "focus": Wording(
        "¿En qué me fijo al revisar {}?",
        "Busca [tipo de problema].",
        ("errores", "seguridad", "velocidad", "legibilidad"),
    ),
    "driver": Wording(
        "¿Qué problema debe resolver el nuevo diseño, y qué tiene que quedar igual?",
        "Debe resolver [problema] y mantener [restricción].",
    ),
    "where": Wording(
        "¿De qué archivo, pantalla o comando se trata?", "Dónde: [archivo, pantalla o comando]."
    ),
    "done": Wording(
        "¿Cómo comprobarás que está terminado?",
        "Está listo cuando [algo que se pueda observar].",
        ("pasa un test", "un comando da cierta salida", "se ve algo en una pantalla"),
    ),
    "example": Wording(
        "¿Me das un ejemplo real, de cómo es ahora y cómo lo quieres?",
        "Por ejemplo, [ahora] pasa a [deseado].",
    ),
}
TOPICS: dict[Lang, dict[str, Wording]] = {"en": _ENGLISH, "es": _SPANISH}
