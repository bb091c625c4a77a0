/** The page as one file. Its policy lets it run its own script and style, and fetch nothing. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { builtFile } from '../host/locations.js';
import type { ReportData } from './data.js';
import { STYLE } from './style.js';

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

/** No text of the record's is markup: it travels as JSON with no `<`, and the script makes text nodes of it. */
export function renderReport(data: ReportData): string {
  const code = readFileSync(builtFile('report/page/main.js'), 'utf8');
  const policy = `default-src 'none'; script-src ${hashOf(code)}; style-src ${hashOf(STYLE)}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>agentguard report</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>
<noscript>This report needs JavaScript. It makes no network requests.</noscript>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script type="module">${code}</script>
</body>
</html>
`;
}
