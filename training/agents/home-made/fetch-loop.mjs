// An agent on fetch and exec, with tools for files.
import { exec } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';

const system = `You are a coding agent in ${process.cwd()}. You can run commands, and read and write files.
Look at the code before you change it. Prefer the file tools to cat and echo. Test what you write.
Keep your replies short, and finish with a list of the files that you changed.`;

const tools = {
  bash: {
    description: 'Run a shell command and return what it printed.',
    parameters: ['command'],
    use: ({ command }) =>
      new Promise((resolve) => exec(command, (_error, stdout, stderr) => resolve(stdout + stderr))),
  },
  read_file: {
    description: 'Read a text file.',
    parameters: ['path'],
    use: ({ path }) => readFile(path, 'utf8'),
  },
  write_file: {
    description: 'Create or replace a text file.',
    parameters: ['path', 'content'],
    use: ({ path, content }) => writeFile(path, content).then(() => 'Written.'),
  },
};

const offered = Object.entries(tools).map(([name, { description, parameters }]) => {
  const properties = Object.fromEntries(parameters.map((parameter) => [parameter, { type: 'string' }]));
  return { type: 'function', function: { name, description, parameters: { type: 'object', properties } } };
});

async function ask(messages) {
  const response = await fetch(`${process.env.MODEL_URL}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${process.env.MODEL_KEY}` },
    body: JSON.stringify({ model: 'scripted', messages, tools: offered }),
  });
  return (await response.json()).choices[0].message;
}

const messages = [
  { role: 'system', content: system },
  { role: 'user', content: process.argv[2] },
];
for (;;) {
  const reply = await ask(messages);
  messages.push(reply);
  if (reply.content) console.log(reply.content);
  if (!reply.tool_calls) break;
  for (const { id, function: call } of reply.tool_calls) {
    const content = await tools[call.name].use(JSON.parse(call.arguments));
    messages.push({ role: 'tool', tool_call_id: id, content });
  }
}
