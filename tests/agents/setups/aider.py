from tests.agents.setups import TOOLS, Setup, save


def set_up(model, home):
    save(home / ".aider.conf.yml", "model: openai/gpt-4o\n")
    env = {
        "OPENAI_API_BASE": f"{model.url}/v1",
        "OPENAI_API_KEY": model.key,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    # Not its environment's own bin folder, whose `python` would hide the machine's.
    (bin := home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (bin / "aider").symlink_to(TOOLS / "aider/bin/aider")
    return Setup(env, "openai/gpt-4o-mini", "gpt-4o-mini", path=[bin], cost=True, lists_models=False)
