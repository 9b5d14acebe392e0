from agents.model.access import model_access, model_policy
from agents.small.profiles import fitted
from schemas.config import Config


def test_the_local_backend_is_free_returns_whole_files_and_has_no_second_opinion():
    config = Config(backend="local")
    assert model_policy(config).tests_decide
    assert model_access(config, "reflexive", "http://127.0.0.1:1/v1") is None
    builder = model_access(config, "builder", "http://127.0.0.1:1/v1")
    assert (builder.profile, builder.price.output) == ("embedded", 0)


def test_with_local_tools_the_embedded_model_has_the_whole_pipeline_and_short_replies():
    config = Config(backend="local", local_tools=True, context_tokens=32_768)
    policy = model_policy(config)
    builder = fitted(model_access(config, "builder", "http://127.0.0.1:1/v1"), "builder")
    assert not (policy.tests_decide or policy.whole_files)
    assert (builder.profile, builder.context_tokens, builder.max_tokens) == ("embedded_tools", 32_768, 1200)
