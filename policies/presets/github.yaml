upstreams:
  - { url: https://api.github.com, header: "authorization: Bearer {}" }
  - { url: https://github.com, header: "authorization: Basic x-access-token:{}" }
git: true
# gh stops if it cannot read hosts.yml, where the user's own token is.
env: { GH_TOKEN: "{key}", GITHUB_TOKEN: "{key}", GH_CONFIG_DIR: "{files}" }
# Without a version, gh would try to rewrite its settings.
files: { config.yml: "version: 1\n" }
import: { command: [gh, auth, token] }
read:
  - GET,HEAD api.github.com/*
  - POST api.github.com/graphql query
  - GET github.com/{owner}/{repo}/info/refs
  - POST github.com/{owner}/{repo}/git-upload-pack
  # Its refs are judged by "push".
  - POST github.com/{owner}/{repo}/git-receive-pack
# Issues, pull requests and comments. Nothing here moves a branch, which would get round "push", nor does
# it change settings, keys or workflows.
write:
  - POST api.github.com/repos/{owner}/{repo}/issues
  - POST,PATCH,PUT,DELETE api.github.com/repos/{owner}/{repo}/issues/*
  - POST api.github.com/repos/{owner}/{repo}/pulls
  - PATCH api.github.com/repos/{owner}/{repo}/pulls/*
  - POST api.github.com/repos/{owner}/{repo}/pulls/{number}/comments*
  - POST,DELETE api.github.com/repos/{owner}/{repo}/pulls/{number}/requested_reviewers
  - POST api.github.com/graphql mutation:createIssue
  - POST api.github.com/graphql mutation:updateIssue
  - POST api.github.com/graphql mutation:closeIssue
  - POST api.github.com/graphql mutation:reopenIssue
  - POST api.github.com/graphql mutation:createPullRequest
  - POST api.github.com/graphql mutation:updatePullRequest
  - POST api.github.com/graphql mutation:closePullRequest
  - POST api.github.com/graphql mutation:reopenPullRequest
  - POST api.github.com/graphql mutation:markPullRequestReadyForReview
  - POST api.github.com/graphql mutation:convertPullRequestToDraft
  - POST api.github.com/graphql mutation:requestReviews*
  - POST api.github.com/graphql mutation:addComment
  - POST api.github.com/graphql mutation:updateIssueComment
  - POST api.github.com/graphql mutation:addPullRequestReviewThreadReply
  - POST api.github.com/graphql mutation:*Labelable
  - POST api.github.com/graphql mutation:*Assignable
