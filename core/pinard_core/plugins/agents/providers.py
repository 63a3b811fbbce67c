"""The hosts of model providers, for an API key and for a subscription."""

ANTHROPIC = ("api.anthropic.com", "platform.claude.com", "console.anthropic.com")
OPENAI = ("api.openai.com", "chatgpt.com", "auth.openai.com")
GOOGLE = (
    "generativelanguage.googleapis.com",
    "aiplatform.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
)
XAI = ("api.x.ai", "cli-chat-proxy.grok.com", "auth.x.ai")
MOONSHOT = (
    "api.moonshot.ai",
    "api.moonshot.cn",
    "api.kimi.com",
    "auth.kimi.com",
    "api.kimi.ai",
    "auth.kimi.ai",
)
# For an agent that works with any.
COMMON = (*ANTHROPIC, *OPENAI, *GOOGLE, *XAI, *MOONSHOT, "openrouter.ai", "api.deepseek.com")
