export const STYLE = `
:root {
  --page: #f4f5f7; --card: #fff; --line: #dfe2e7; --soft: #eef0f3; --text: #1a1f27; --muted: #58616e;
  --accent: #1f5fc4; --denied: #bd2429; --would-deny: #8f5a00; --allowed: #4a6382;
  --denied-bar: #d93a3f; --would-deny-bar: #e39b1b; --allowed-bar: #8ba2bf;
  --mono: ui-monospace, "SF Mono", "DejaVu Sans Mono", Menlo, Consolas, monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #181c23; --line: #2c323c; --soft: #222730; --text: #e4e8ee; --muted: #9aa4b2;
    --accent: #7db0ff; --denied: #ff8585; --would-deny: #eeb750; --allowed: #9cb4d2;
    --denied-bar: #ec5a5e; --would-deny-bar: #d99a2b; --allowed-bar: #58708f;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  margin: 0 auto; padding: 24px 24px 40px; max-width: 1280px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, "Segoe UI", Roboto, "Liberation Sans", sans-serif; font-variant-numeric: tabular-nums;
}
h1 { margin: 0; font-size: 22px; letter-spacing: -0.01em; }
h2 { margin: 0; font-size: 15px; }
h3 { margin: 0; font-size: 14px; overflow-wrap: anywhere; }
p { margin: 0; }
button, input, select { font: inherit; color: inherit; }
button { padding: 0; border: 0; background: none; text-align: left; cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
.muted, .hint, footer { color: var(--muted); }
.hint, footer { font-size: 12.5px; }
.mono { font: 12.5px/1.5 var(--mono); overflow-wrap: anywhere; unicode-bidi: isolate; }
.denied { --tone: var(--denied); --bar: var(--denied-bar); }
.would-deny { --tone: var(--would-deny); --bar: var(--would-deny-bar); }
.allowed { --tone: var(--allowed); --bar: var(--allowed-bar); }

header { margin-bottom: 14px; }
section, .tile { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
section { padding: 14px 16px; min-width: 0; }
.title { display: flex; flex-wrap: wrap; gap: 2px 12px; align-items: baseline; margin-bottom: 10px; }
main, .stack { display: grid; gap: 12px; grid-template-columns: minmax(0, 1fr); align-content: start; }
.pair { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 460px), 1fr)); align-items: start; }
footer { display: grid; gap: 4px; margin-top: 16px; }
.note { padding: 8px 12px; border-left: 3px solid var(--would-deny-bar); background: var(--card); border-radius: 4px; }

.filters {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 8px; align-items: center;
  padding: 8px 0; margin-bottom: 4px; background: var(--page);
}
.filters input, .filters select, .chip {
  height: 32px; padding: 0 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--card);
}
.filters input { flex: 1 1 200px; }
.filters select { max-width: 190px; }
.chip { border-color: var(--accent); color: var(--accent); }
.link { color: var(--accent); }
.link:hover, .pick:hover { text-decoration: underline; }
.more { margin-top: 8px; font-size: 13px; }

.tiles { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); }
.tile { padding: 10px 14px; }
.tile b { display: block; font-size: 24px; line-height: 1.25; color: var(--tone, var(--text)); }
.tile span { color: var(--muted); }
button.tile[aria-pressed="true"] { border-color: var(--tone); box-shadow: 0 0 0 1px var(--tone); }

.timeline { display: grid; grid-template-columns: 92px minmax(0, 1fr); gap: 6px 10px; user-select: none; }
.lane-name { align-self: end; font-size: 12.5px; line-height: 1.25; color: var(--tone); font-weight: 600; }
.lane-name small { display: block; color: var(--muted); font-weight: 400; font-size: 11.5px; }
.lane { display: flex; height: 38px; border-bottom: 1px solid var(--line); cursor: crosshair; }
.slot { flex: 1 1 0; display: flex; align-items: end; justify-content: center; min-width: 0; }
.slot:hover, .slot.chosen { background: var(--soft); }
.slot i { width: 80%; max-width: 28px; background: var(--bar); border-radius: 2px 2px 0 0; pointer-events: none; }
.slot.outside i { opacity: 0.25; }
.axis { grid-column: 2; display: flex; justify-content: space-between; font-size: 11.5px; color: var(--muted); }

.rule { padding: 2px 0 2px 12px; border-left: 3px solid var(--bar); }
.rule + .rule { margin-top: 14px; }
.rule .title { margin-bottom: 4px; }
table { width: 100%; border-collapse: collapse; table-layout: fixed; }
th { text-align: left; font-size: 12px; font-weight: 500; color: var(--muted); }
th, td { padding: 4px 8px 4px 0; vertical-align: baseline; }
td { border-top: 1px solid var(--soft); overflow-wrap: anywhere; }
.col-action { width: 84px; }
.col-by { width: 26%; }
.col-count { width: 74px; padding-right: 0; text-align: right; }
.col-time { width: 130px; text-align: right; }
#hosts .col-by { width: 19%; }
#hosts .col-action, #hosts .col-count { width: 62px; }
.pill {
  display: inline-block; margin-left: 6px; padding: 0 7px; border-radius: 9px; white-space: nowrap;
  font: 600 11.5px/18px system-ui, "Liberation Sans", sans-serif;
  color: var(--tone); background: color-mix(in srgb, var(--bar) 14%, transparent);
}
.pill.tag { --tone: var(--accent); --bar: var(--accent); }
.inner td:first-child { padding-left: 22px; }
.twist { display: inline-block; width: 16px; flex: none; color: var(--muted); }

.tree, .tree ul { margin: 0; padding: 0; list-style: none; }
.tree ul { margin-left: 5px; padding-left: 11px; border-left: 1px solid var(--line); }
.tree > li + li { margin-top: 8px; }
.node { display: flex; align-items: baseline; padding: 1px 0; }
.node > div { min-width: 0; }
.node .hint { margin-left: 6px; overflow-wrap: anywhere; }
.node .pick.root { font-weight: 700; }
.node .pick[aria-pressed="true"] { color: var(--accent); text-decoration: underline; }

@media (max-width: 640px) {
  body { padding: 12px; }
  .filters { position: static; }
  .col-time, .col-by, .axis span:nth-child(even) { display: none; }
}
@media print { .filters { display: none; } body { background: none; } .rule, .tile { break-inside: avoid; } }
`;
