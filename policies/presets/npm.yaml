upstreams: [{ header: "authorization: Bearer {}" }]
env:
  "npm_config_//{host}/:_authToken": "{key}"
  # sh drops the variable above. npm sends this one as a header with each request.
  npm_config_otp: "{key}"
  # Projects' own .npmrc files often name these.
  NPM_TOKEN: "{key}"
  NODE_AUTH_TOKEN: "{key}"
import: { env: NPM_TOKEN }
read: ["GET,HEAD /*", POST /-/npm/v1/security/*]
# Publishing.
write: ["PUT /{package}", "PUT /-/package/{package}/dist-tags/{tag}"]
except: ["* /-/npm/v1/tokens*"]
