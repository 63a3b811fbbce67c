import json

from tests.agents.setups import Setup, save


def set_up(model, home):
    known = {"limit": {"context": 200_000, "output": 8000}, "cost": {"input": 3, "output": 15}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": model.key},
        "models": {"usual": known, "other": known},
    }
    # OpenCode itself adds `$schema` to a file that lacks it.
    config = {"$schema": "https://opencode.ai/config.json", "model": "scripted/usual", "share": "disabled"}
    save(home / ".config/opencode/opencode.json", config)
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in switches}
    # Pinard sets this variable too, and must keep what is in it.
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"scripted": provider}})
    settings = {"env": {"npm_config_offline": "true"}}
    return Setup(env, "scripted/other", "other", settings=settings, cost=True)
