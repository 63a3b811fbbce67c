from tests.agents.setups import Setup, save

CONFIG = """
default_model = "usual"
telemetry = false
providers.scripted = {{type = "openai", base_url = "{url}/v1", api_key = "{key}"}}
models.usual = {{provider = "scripted", model = "usual", max_context_size = 200000}}
models.other = {{provider = "scripted", model = "other", max_context_size = 200000}}
"""


def set_up(model, home):
    save(home / ".kimi-code/config.toml", CONFIG.format(url=model.url, key=model.key))
    env = {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
    return Setup(env, model="other", provider_model="other", system_prompt=False)
