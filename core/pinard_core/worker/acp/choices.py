"""How to set a conversation's mode or model. ACP has an older and a newer way for each."""

from typing import Any, Literal

from pinard_core.worker.acp.rpc import Json

Setting = Literal["mode", "model"]


def request_for(setting: Setting, value: str, opened: Json) -> tuple[str, Json]:
    """A method and its parameters. `opened` is the answer that made, loaded or forked the conversation."""
    if option := _option(setting, opened):
        return "session/set_config_option", {"configId": option.get("id"), "value": value}
    return f"session/set_{setting}", {f"{setting}Id": value}


def models(opened: Json) -> list[str]:
    if option := _option("model", opened):
        groups = _objects(option.get("options"))
        choices = [choice for group in groups for choice in _objects(group.get("options")) or [group]]
        return [str(choice.get("value")) for choice in choices]
    match opened:
        case {"models": {"availableModels": offered}}:
            return [str(model.get("modelId")) for model in _objects(offered)]
    return []


def current_mode(opened: Json) -> str:
    if option := _option("mode", opened):
        return str(option.get("currentValue") or "")
    match opened:
        case {"modes": {"currentModeId": str(mode)}}:
            return mode
    return ""


def _option(setting: Setting, opened: Json) -> Json | None:
    options = _objects(opened.get("configOptions"))
    return next((option for option in options if setting in (option.get("category"), option.get("id"))), None)


def _objects(given: Any) -> list[Json]:
    return [each for each in given if isinstance(each, dict)] if isinstance(given, list) else []
