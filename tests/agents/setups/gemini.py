from tests.agents.setups import Setup, save

SETTINGS = {
    "model": {"name": "gemini-2.5-pro"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


def set_up(model, home):
    save(home / ".gemini/settings.json", SETTINGS)
    env = {"GEMINI_API_KEY": model.key, "GOOGLE_GEMINI_BASE_URL": model.url}
    return Setup(
        env,
        model="gemini-3.8-flash",
        provider_model="gemini-3.8-flash",
        system_prompt=False,
        lists_models=False,
    )
