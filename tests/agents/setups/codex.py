from tests.agents.setups import Setup, save

CONFIG = """
model = "gpt-5.6-terra"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{plugins = false, apps = false}}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""


def set_up(model, home):
    save(home / ".codex/config.toml", CONFIG.format(url=model.url))
    return Setup({"OPENAI_API_KEY": model.key}, model="gpt-5.5", provider_model="gpt-5.5")
