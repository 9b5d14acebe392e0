from importlib import import_module
from typing import get_args, get_type_hints

from hypothesis import given, settings
from hypothesis import strategies as st

from pizarra.flow.steps import End
from pizarra.flow.work_items import work_item
from schemas import codec
from schemas.base import Work
from schemas.config import Price
from schemas.roles import ROLE_OF
from schemas.work import ModelAccess, WorkItem
from tests.pizarra.flow.test_any_history import Walk

MODEL = ModelAccess("anthropic", "", "model", Price(0, 0), 1, 0, "full")


class PackingWalk(Walk):
    def result(self, job):
        item = work_item("t", self.state, Work(job), MODEL)
        function = getattr(import_module(f"agents.roles.{ROLE_OF[job]}"), job)
        assert get_args(get_type_hints(function)["step"]) == (type(item),)
        assert codec.loads(WorkItem, codec.dumps(item)) == item
        return super().result(job)


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_every_job_that_the_flow_leads_to_gets_the_item_that_its_function_takes(dice):
    walk = PackingWalk(dice.choice)
    for _ in range(6):
        walk.until_rest()
        if isinstance(walk.state.next, End):
            break
        walk.decide()
