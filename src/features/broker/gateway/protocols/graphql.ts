/** Finds what a GraphQL request asks for. */
import type { IncomingMessage } from 'node:http';
import { type DefinitionNode, parse, print } from 'graphql';
import { attempt } from '../../../../base/attempt.js';
import { HttpRefusal } from '../refusal.js';

const MAX_TOKENS = 20_000;

function malformed(problem: string): HttpRefusal {
  return new HttpRefusal(400, `this GraphQL request cannot be judged: ${problem}`);
}

/** A mutation is named by its fields, since its own name is the client's choice. */
function operationsOf(definition: DefinitionNode): string[] {
  if (definition.kind === 'FragmentDefinition') return [];
  if (definition.kind !== 'OperationDefinition') throw malformed('it defines a schema');
  if (definition.operation !== 'mutation') return [definition.operation];
  return definition.selectionSet.selections.map((selection) => {
    if (selection.kind === 'Field') return `mutation:${selection.name.value}`;
    throw malformed("a mutation's fields come through a fragment");
  });
}

/** Returns every operation in the document, and a body written anew, which no server can read otherwise. */
export function readGraphql(
  { method, url = '', headers }: IncomingMessage,
  body: Buffer,
): { operations: string[]; body: Buffer } {
  if (
    method !== 'POST' ||
    url.includes('?') ||
    !/^application\/json *(; *charset=utf-8)?$/i.test(headers['content-type'] ?? '')
  )
    throw malformed('it must be a POST of JSON, with no query in its URL');
  const { query, variables, operationName } = attempt(() => JSON.parse(body.toString())) ?? {};
  const document = attempt(() => parse(query, { noLocation: true, maxTokens: MAX_TOKENS }));
  if (typeof query !== 'string' || !document)
    throw malformed(`it has no "query" that is valid and under ${MAX_TOKENS} tokens`);
  const operations = [...new Set(document.definitions.flatMap(operationsOf))];
  if (operations.length === 0) throw malformed('it has no operation');
  return {
    operations,
    body: Buffer.from(JSON.stringify({ query: print(document), variables, operationName })),
  };
}
