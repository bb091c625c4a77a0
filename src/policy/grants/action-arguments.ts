/** The JSON Schema of an action's arguments. Loaded only for a policy that has some. */
import { RE2JS } from '@bufbuild/re2';
import { Ajv, type ValidateFunction } from 'ajv';
import { regexSize } from '../condition-cost.js';
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import type { ActionArgument } from '../model.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, textField, type YamlNode } from '../read/yaml.js';
import { readEach, readText } from './grant-reader.js';

/** One spelling for each value, so that the program gets the text that was checked. */
const SPELLINGS: Record<string, RegExp> = {
  integer: /^(0|-?[1-9]\d{0,14})$/,
  number: /^-?(0|[1-9]\d{0,14})(\.\d{1,15})?$/,
  boolean: /^(true|false)$/,
};
const NUMERIC = ['integer', 'number'];
const KEYWORD_TYPES = {
  minimum: NUMERIC,
  maximum: NUMERIC,
  minLength: ['string'],
  maxLength: ['string'],
  pattern: ['string'],
};

/** An agent chooses the text and root matches it, so the matching must not backtrack. */
function linearRegex(pattern: string): { test(text: string): boolean; toString(): string } {
  const regex = new RE2JS(pattern, RE2JS.DISABLE_UNICODE_GROUPS);
  // ajv tells its patterns apart by their text.
  return { test: (text) => regex.test(text), toString: () => pattern };
}

function typed(text: string, type: string): unknown {
  const spelling = SPELLINGS[type];
  if (!spelling) return text;
  if (spelling.test(text)) return JSON.parse(text);
  throw new Mistake(`${quote(text)} is not a plain ${type}`);
}

export class ArgumentReader {
  private readonly ajv = new Ajv({
    meta: false,
    validateSchema: false,
    code: { regExp: Object.assign(linearRegex, { code: 'linearRegex' }) },
  });
  private totalRegexSize = 0;

  constructor(private readonly reporter: Reporter) {}

  read(node: YamlNode): ActionArgument {
    const schema = this.readSchema(node);
    let validate: ValidateFunction | undefined;
    const faultOf = (text: string): string | undefined => {
      if (text.length > LIMITS.entryLength)
        return `must have at most ${formatCount(LIMITS.entryLength)} characters`;
      if (/[\p{Cc}\p{Cs}]/u.test(text)) return 'must have no control character';
      if (SPELLINGS[schema.type]?.test(text) === false) return `must be a plain ${schema.type}`;
      validate ??= this.ajv.compile(schema);
      const [error] = validate(typed(text, schema.type)) ? [] : (validate.errors ?? []);
      const allowed = error?.params.allowedValues ?? error?.params.allowedValue;
      return allowed === undefined ? error?.message : `must be one of: ${[allowed].flat().join(', ')}`;
    };
    const fallback = readText(field(node, 'default'), this.reporter, (text) => {
      const fault = this.reporter.hasErrors ? undefined : faultOf(text);
      if (fault) throw new Mistake(`the default ${fault}`);
      return text;
    });
    return { schema, fallback, faultOf };
  }

  private readSchema(node: YamlNode): ActionArgument['schema'] {
    const { reporter } = this;
    const type = textField(node, 'type')?.text ?? 'string';
    const schema: ActionArgument['schema'] = { type };
    if (field(node, 'enum'))
      schema.enum = readEach(field(node, 'enum'), reporter, (text) => typed(text, type));
    if (field(node, 'const'))
      schema.const = readText(field(node, 'const'), reporter, (text) => typed(text, type));
    for (const [keyword, types] of Object.entries(KEYWORD_TYPES)) {
      readText(field(node, keyword), reporter, (text, place) => {
        if (!types.includes(type))
          throw new Mistake(`"${keyword}" does not limit a value of type ${type}`, `use type: ${types[0]}`);
        schema[keyword] = keyword === 'pattern' ? this.checkedPattern(text) : typed(text, 'number');
        if (keyword === 'pattern' && !/^\^.*\$$/s.test(text))
          reporter.warn(place, 'a pattern accepts any value that contains a match', 'put it between ^ and $');
      });
    }
    return schema;
  }

  private checkedPattern(pattern: string): string {
    const size = regexSize(pattern);
    this.totalRegexSize += size;
    if (size > LIMITS.regexSize || this.totalRegexSize > LIMITS.regexTotalSize)
      throw new Mistake('the patterns are too large, with their repetitions written out', 'use "maxLength"');
    try {
      linearRegex(pattern);
      return pattern;
    } catch (error) {
      throw new Mistake(
        `bad regular expression: ${(error as Error).message.slice(0, 200)}`,
        'use RE2 syntax, with no look-around, back-references or \\p',
      );
    }
  }
}
