upstreams:
  - { url: https://gitlab.com, path: /api, header: "authorization: Bearer {}" }
  - { url: https://gitlab.com, header: "authorization: Basic oauth2:{}" }
git: true
env: { GITLAB_TOKEN: "{key}", GITLAB_HOST: "{url}" }
import: { env: GITLAB_TOKEN }
# GraphQL is left out, since one query can read all that "except" closes.
read:
  - GET,HEAD /api/v4/*
  - GET /*.git/info/refs
  - POST /*.git/git-upload-pack
  # Its refs are judged by "push".
  - POST /*.git/git-receive-pack
write:
  - POST /api/v4/projects/{id}/issues
  - PUT /api/v4/projects/{id}/issues/{number}
  - POST /api/v4/projects/{id}/issues/{number}/notes
  - POST /api/v4/projects/{id}/merge_requests
  - PUT /api/v4/projects/{id}/merge_requests/{number}
  - POST /api/v4/projects/{id}/merge_requests/{number}/notes
# These hold other secrets.
except:
  - "* /api/v4/*/variables*"
  - "* /api/v4/*/triggers*"
  - "* /api/v4/*/secure_files*"
  - "* /api/v4/*/terraform/state*"
