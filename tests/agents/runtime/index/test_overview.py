from agents.runtime.index.overview import MAX_CHARS, overview

WORDS = ("order", "user", "cart", "report", "session", "invoice", "stock", "price", "mail", "search")
REQUESTS = {
    "Fix the rounding in prorate_refund when the month has 31 days": "app/billing/adjustments.py",
    "The webhook retries never back off": "app/net/webhook_retries.py",
    "Corrige el cálculo de la comisión de los vendedores": "app/ventas/comision.py",
    "Add a docstring to app/area_7/cart_207.py": "app/area_7/cart_207.py",
}


def test_the_index_of_5000_files_is_small_and_leads_with_what_the_request_is_about(bench):
    files = {
        f"app/area_{n % 40}/{WORDS[n // 100 % 10]}_{n}.py": (
            f"# Fix the days of the month when an {WORDS[n % 10]} has to add a docstring.\n"
            f"def load_{WORDS[n % 10]}(): pass\n"
        )
        for n in range(5000)
    }
    files["app/billing/adjustments.py"] = "import decimal\n\n\ndef prorate_refund(amount): pass\n"
    bench.use(files | {"app/net/webhook_retries.py": "", "app/ventas/comision.py": ""})
    for request, wanted in REQUESTS.items():
        index = overview(bench.store, bench.base, request)
        assert index.relevant[0] == wanted
        assert len(index.text) <= MAX_CHARS and "Not listed: app/area_" in index.text
    first = overview(bench.store, bench.base, "prorate_refund").text.splitlines()[1]
    assert first == "app/billing/adjustments.py | defines prorate_refund | imports decimal"


def test_the_file_that_defines_a_name_beats_chance_matches(bench):
    prose = "# Let it take the second argument as a conjunction: natural_list\n"
    bench.use({".readthedocs.yml": "the", "notes.py": prose, "lists.py": "def natural_list(): pass\n"})
    index = overview(bench.store, bench.base, "Let natural_list take the conjunction as a second argument")
    assert index.relevant == ["lists.py", "notes.py"]
