from decimal import Decimal

from agents.model.estimate import steps_usd
from schemas.config import Config, Price


def test_a_few_steps_fit_the_default_budget_and_twenty_do_not():
    config = Config()
    assert 0 < steps_usd(config, 5, []) < config.task_budget_usd < steps_usd(config, 20, [])


def test_the_recent_history_outweighs_the_prices():
    history = [Decimal(100)] * 5 + [Decimal(1)] * 20 + [Decimal(0)] * 20
    assert 10 <= steps_usd(Config(), 10, history) < 11


def test_free_models_cost_nothing_whatever_earlier_ones_did():
    config = Config(models={"default": "free"}, prices={"free": Price(0, 0)})
    assert steps_usd(config, 50, [Decimal(1)]) == 0
