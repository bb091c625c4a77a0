# A package manager's settings in the home. They also name commands, so only reading them can lapse.
include:
  - ~/{.npmrc,.yarnrc.yml,.netrc,.pypirc,.m2,.gradle,.bundle,.bunfig.toml,.config/pip,.pip}
