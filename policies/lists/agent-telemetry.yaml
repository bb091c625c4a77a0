description: The hosts that harnesses try at every start, for telemetry and updates, and work without.

include:
  - downloads.claude.ai
  - ab.chatgpt.com
  - play.googleapis.com
  - gb4w8c3ygj-default-sea.rum.aliyuncs.com
  - "{data,otel}.cline.bot"
  - data.charm.land
