// Agents name their tools and parameters differently, so a step is fitted to what the request offers.
import type { Tool, ToolCall } from './dialects/dialect.js';
import type { Step } from './protocol.js';

// Some agents hand back a command that is still running after this long, and an emulated guest is slow.
const patienceMs = 300_000;

/** Undefined if the request offers no tool that can do the step. */
export function toolCallFor(step: Step, tools: Tool[]): ToolCall | undefined {
  if (typeof step === 'string') return shellCall(step, tools);
  return 'read' in step ? readCall(step.read, tools) : writeCall(step.write, step.contents, tools);
}

function shellCall(command: string, tools: Tool[]): ToolCall | undefined {
  const forCodex = { cmd: command, yield_time_ms: patienceMs };
  return (
    callOneOf(tools, ['bash', 'run_shell_command', 'exec_command', 'run_commands'], {
      ...forCodex,
      command,
      commands: [command],
      description: 'Scripted step',
      is_background: false,
      initial_wait: patienceMs / 1000,
    }) ?? codexScript(tools, scriptThatRuns(JSON.stringify(forCodex)))
  );
}

/** Codex has no tool for reading, and uses the shell. */
function readCall(path: string, tools: Tool[]): ToolCall | undefined {
  const input = { ...spellingsOf(path), files: [{ path }] };
  return (
    callOneOf(tools, ['read', 'read_file', 'read_files', 'view'], input) ?? shellCall(`cat ${path}`, tools)
  );
}

function writeCall(path: string, contents: string, tools: Tool[]): ToolCall | undefined {
  const input = { ...spellingsOf(path), content: contents, file_text: contents, new_text: contents };
  const added = contents.trimEnd().replace(/^/gm, '+');
  const patch = `*** Begin Patch\n*** Add File: ${path}\n${added}\n*** End Patch\n`;
  return (
    callOneOf(tools, ['write', 'write_file', 'create', 'editor'], input) ??
    codexScript(tools, `text(await tools.apply_patch(${JSON.stringify(patch)}));`)
  );
}

function spellingsOf(path: string): Record<string, string> {
  return { path, file_path: path, filePath: path, filepath: path };
}

/** Calls the first tool that has one of the names, with those of the values that it has parameters for. */
function callOneOf(tools: Tool[], names: string[], values: Record<string, unknown>): ToolCall | undefined {
  const tool = tools.find(({ name }) => names.includes(name.toLowerCase()));
  if (!tool) return undefined;
  const taken = Object.entries(values).filter(([name]) => name in (tool.schema?.properties ?? {}));
  return { name: tool.name, input: Object.fromEntries(taken) };
}

/** Codex's default model reaches its tools only through JavaScript. */
function codexScript(tools: Tool[], script: string): ToolCall | undefined {
  if (!tools.some(({ name }) => name === 'exec')) return undefined;
  return { name: 'exec', input: `// @exec: {"yield_time_ms": ${patienceMs}}\n${script}` };
}

function scriptThatRuns(args: string): string {
  return `let result = await tools.exec_command(${args});
let output = result.output;
while (result.session_id !== undefined) {
  result = await tools.write_stdin({ session_id: result.session_id, chars: "", yield_time_ms: ${patienceMs} });
  output += result.output;
}
text(JSON.stringify({ exit_code: result.exit_code, output }));`;
}
