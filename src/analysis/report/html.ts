/** Renders the report as one file, whose Content-Security-Policy allows only its own script and style. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { builtFile } from '../../sys/locations.js';
import type { ReportData } from './data.js';
import { STYLE } from './style.js';

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

/** Logged text never becomes markup: it travels as JSON with no `<`, and is put in text nodes. */
export function renderReport(data: ReportData): string {
  const code = readFileSync(builtFile('analysis/report/page/main.js'), 'utf8');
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
