from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pizarra.flow.admission import Budget, Demand, Go, Hold, Load, OverCap, admit

IDLE = Load(paused=False, role_busy=False, role_isolating=False)
ROOMY = Budget(Decimal(9), Decimal(0), Decimal(0))
dollars = st.integers(0, 8).map(Decimal)
budgets = st.builds(Budget, dollars, dollars, dollars)


@given(
    st.builds(Demand, st.booleans(), dollars, dollars, st.booleans(), dollars),
    st.builds(Load),
    budgets,
    budgets,
)
def test_admission_never_grants_past_a_cap(demand, load, task, day):
    match admit(demand, load, task, day):
        case Go(grant):
            assert grant >= demand.needs and not (load.paused and demand.calls_model)
            assert not grant or all(b.spent + b.reserved + grant <= b.cap for b in (task, day))
        case OverCap(cap):
            budget = task if cap == "task" else day
            assert budget.spent + demand.needs > budget.cap


@pytest.mark.parametrize("tight", ["task", "daily"])
@pytest.mark.parametrize(
    ("spent", "reserved", "expected"),
    [(0, 0, Go(3)), (2, 0, Go(2)), (1, 2, Go(1)), (3, 0, Go(1)), (0, 4, Hold()), (4, 0, None)],
)
def test_a_step_gets_what_it_wants_or_what_is_free_and_waits_for_reserved_money(
    tight, spent, reserved, expected
):
    budget = Budget(Decimal(4), Decimal(spent), Decimal(reserved))
    task, day = (budget, ROOMY) if tight == "task" else (ROOMY, budget)
    demand = Demand(True, needs=Decimal(1), wants=Decimal(3), crashed_before=False)
    assert admit(demand, IDLE, task, day) == (expected or OverCap(tight))


@pytest.mark.parametrize(
    ("calls_model", "crashed", "load", "goes"),
    [
        (True, False, Load(True, False, False), False),
        (False, False, Load(True, False, False), True),
        (True, False, Load(False, True, False), True),
        (True, True, Load(False, True, True), False),
        (True, True, Load(False, False, True), True),
        (True, False, Load(False, False, True), False),
    ],
)
def test_a_pause_holds_model_calls_and_a_step_that_crashed_goes_alone(calls_model, crashed, load, goes):
    decision = admit(Demand(calls_model, Decimal(0), Decimal(0), crashed), load, ROOMY, ROOMY)
    assert decision == (Go(0) if goes else Hold())


@pytest.mark.parametrize(("spent", "reserved", "expected"), [(0, 0, Go(3)), (2, 0, Go(2)), (0, 2, Hold())])
def test_a_cap_shortens_a_reply_and_a_reservation_does_not(spent, reserved, expected):
    demand = Demand(True, needs=Decimal(1), wants=Decimal(3), crashed_before=False, full=Decimal(3))
    assert admit(demand, IDLE, ROOMY, Budget(Decimal(4), Decimal(spent), Decimal(reserved))) == expected
