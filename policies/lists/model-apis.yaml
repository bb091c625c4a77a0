description: The hosts that coding agents need in order to sign in and reach their models.

include:
  # Anthropic
  - api.anthropic.com:443
  - claude.ai:443
  - claude.com:443
  - platform.claude.com:443

  # OpenAI
  - api.openai.com:443
  - auth.openai.com:443
  - chatgpt.com:443

  # Google
  - generativelanguage.googleapis.com:443
  - cloudcode-pa.googleapis.com:443
  - aiplatform.googleapis.com:443
  - oauth2.googleapis.com:443

  # GitHub Copilot
  - "*.githubcopilot.com:443"

  # Other agents' own services
  - "*.cursor.sh:443"
  - opencode.ai:443
  - models.opencode.ai:443
  - models.dev:443
  - api.cline.bot:443
  - ampcode.com:443
  - chat.qwen.ai:443
  - portal.qwen.ai:443

  # Other providers
  - dashscope.aliyuncs.com:443
  - dashscope-intl.aliyuncs.com:443
  - openrouter.ai:443
  - api.mistral.ai:443
  - api.deepseek.com:443
  - api.groq.com:443
  - api.x.ai:443
