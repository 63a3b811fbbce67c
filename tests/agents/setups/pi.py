from tests.agents.setups import Setup, save


def set_up(model, home):
    price = {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}
    provider = {
        "baseUrl": f"{model.url}/v1",
        "api": "openai-completions",
        "apiKey": model.key,
        "models": [{"id": "usual", "cost": price}, {"id": "other", "cost": price}],
    }
    save(home / ".pi/agent/models.json", {"providers": {"scripted": provider}})
    save(home / ".pi/agent/settings.json", {"defaultProvider": "scripted", "defaultModel": "usual"})
    env = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
    return Setup(env, model="scripted/other", provider_model="other", cost=True)
