include:
  # Chromium and its forks, also as Playwright and Puppeteer unpack them
  - "**/{bin,chromium,chromium-browser}/{chromium,chromium-browser,chrome}"
  - "**/chrome-{linux,linux64,headless-shell-linux64}"
  - /opt/google/chrome*
  - /opt/microsoft/msedge*
  - /opt/{brave.com,brave-bin,vivaldi}
  - "**/bin/{brave,opera,qutebrowser,falkon}"
  - "**/opera/opera"
  # Firefox and its forks
  - "**/{bin,firefox,firefox-esr,librewolf}/{firefox,firefox-bin,firefox-esr,librewolf}"
  # WebKit
  - "**/bin/{epiphany,epiphany-browser,luakit,surf,MiniBrowser}"
  - "**/webkit*/MiniBrowser"
