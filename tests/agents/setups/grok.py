from tests.agents.setups import Setup, save

CONFIG = """
cli.auto_update = false
# Grok itself adds this to a file that lacks it.
marketplace.default_skills_installs_purged = true
features = {{telemetry = false, remote_fetch = false}}
models.default = "usual"
model.usual = {{model = "usual", base_url = "{url}/v1", env_key = "GROK_KEY", context_window = 200000}}
model.other = {{model = "other", base_url = "{url}/v1", env_key = "GROK_KEY", context_window = 200000}}
"""


def set_up(model, home):
    save(home / ".grok/config.toml", CONFIG.format(url=model.url))
    env = {"GROK_KEY": model.key, "GROK_TELEMETRY_ENABLED": "false", "GROK_DISABLE_AUTOUPDATER": "1"}
    return Setup(env, model="other", provider_model="other")
