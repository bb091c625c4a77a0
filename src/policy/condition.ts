/** `when`, in CEL. Imported only for a policy that has one, since the libraries are slow to load. */
import { RE2JS } from '@bufbuild/re2';
import type { ASTNode, Environment, ParseResult } from '@marcbachmann/cel-js';
import { didYouMean } from '../base/did-you-mean.js';
import { childrenOf, LOOPS, regexSize, stepsToEvaluate } from './condition-cost.js';
import { quote } from './diagnostics.js';
import { formatCount, LIMITS } from './limits.js';
import type { Condition, Facts } from './model.js';
import { Mistake, type Reporter, type Span } from './read/reporter.js';
import type { TextNode } from './read/yaml.js';

const FACT_TYPES: Record<keyof Facts, string> = {
  user: 'string',
  uid: 'int',
  groups: 'list<string>',
  hostname: 'string',
  exe: 'string',
  argv: 'list<string>',
  workspace: 'string',
  tags: 'list<string>',
  source: 'string',
};
const FACT_NAMES = Object.keys(FACT_TYPES) as (keyof Facts)[];

/** The functions whose cost condition-cost.ts can bound. */
const FUNCTIONS = [
  ...['startsWith', 'endsWith', 'contains', 'matches', 'size', 'lowerAscii', 'upperAscii', 'trim'],
  ...['indexOf', 'lastIndexOf', 'substring', 'split', 'join', 'int', 'string', ...LOOPS],
];

/** The library's own `matches` backtracks and cannot be replaced, so calls are renamed to this. */
const LINEAR_MATCHES = 'matchesWithRe2';

const ORDINARY_FACTS: Facts = {
  user: 'x'.repeat(16),
  uid: 1000,
  groups: Array(16).fill('x'.repeat(8)),
  hostname: 'x'.repeat(32),
  exe: 'x'.repeat(64),
  argv: Array(16).fill('x'.repeat(16)),
  workspace: 'x'.repeat(64),
  tags: Array(4).fill('x'.repeat(8)),
  source: 'declared',
};

function descendants(node: ASTNode): ASTNode[] {
  const nodes = [node];
  for (const next of nodes) nodes.push(...childrenOf(next));
  return nodes;
}

function suggestFor(problem: string, source: string): string {
  const unknown = /^Unknown variable: (\w+)/.exec(problem)?.[1];
  if (unknown) return didYouMean(unknown, FACT_NAMES, 'put text in quotes; the facts are');
  if (/[\u2018\u2019\u201c\u201d]/.test(source)) return 'replace the curly quotes with straight ones';
  if (/[^=!<>]=[^=]/.test(source)) return 'compare with ==';
  if (/\b(and|or|not)\s/.test(source)) return 'CEL writes and, or and not as &&, || and !';
  return 'uid is a number; groups, argv and tags are lists; the rest are text. For example: user != "ci"';
}

function asMistake(error: unknown, source: string): Mistake {
  const { summary, message, range } = error as { summary?: string; message: string; range?: Span };
  const problem = (summary ?? message).replaceAll(LINEAR_MATCHES, 'matches').slice(0, 200);
  return new Mistake(`bad condition: ${problem}`, suggestFor(problem, source), range);
}

function evaluateOrApply(program: ParseResult, facts: Facts): boolean {
  try {
    if (!(stepsToEvaluate(program.ast, facts) <= LIMITS.conditionSteps)) return true;
    return program({ ...facts, uid: BigInt(facts.uid) }) !== false;
  } catch {
    return true;
  }
}

/** Compiles the conditions of one policy. */
export class ConditionCompiler {
  private readonly regexes = new Map<string, RE2JS>();
  private readonly compiled = new Map<string, Condition | undefined>();
  private totalLength = 0;
  private totalRegexSize = 0;

  /** The library is an ES module, which not every Node can `require`. */
  static async create(): Promise<ConditionCompiler> {
    const cel = await import('@marcbachmann/cel-js');
    return new ConditionCompiler(new cel.Environment({ limits: { maxAstNodes: 1000, maxDepth: 32 } }));
  }

  private constructor(private readonly environment: Environment) {
    for (const name of FACT_NAMES) this.environment.registerVariable(name, FACT_TYPES[name]);
    this.environment.registerFunction(
      `string.${LINEAR_MATCHES}(string): bool`,
      (text: string, pattern: string) => this.regex(pattern).test(text),
    );
  }

  compile(node: TextNode, reporter: Reporter): Condition | undefined {
    if (this.compiled.has(node.text)) return this.compiled.get(node.text);
    const condition = reporter.attempt(node, () => this.build(node.text));
    this.compiled.set(node.text, condition);
    this.totalLength += Math.min(node.text.length, LIMITS.conditionLength);
    if (this.totalLength > LIMITS.conditionCharacters || this.totalRegexSize > LIMITS.regexTotalSize) {
      reporter.abandon(
        node,
        'the conditions of this policy are too large together',
        'let rules share a condition',
      );
    }
    return condition;
  }

  private build(source: string): Condition {
    if (source.length > LIMITS.conditionLength) {
      throw new Mistake(`a condition may be at most ${formatCount(LIMITS.conditionLength)} characters long`);
    }
    let program: ParseResult;
    try {
      program = this.environment.parse(source);
    } catch (error) {
      throw asMistake(error, source);
    }
    const nodes = descendants(program.ast);
    for (const node of nodes) this.prepareCall(node);
    const { valid, type, error } = program.check();
    if (!valid) throw asMistake(error, source);
    if (type !== 'bool') {
      throw new Mistake(
        `a condition must be true or false, and this gives ${type}`,
        'for example: user != "ci"',
      );
    }
    if (!(stepsToEvaluate(program.ast, ORDINARY_FACTS) <= LIMITS.conditionSteps)) {
      const message = `this condition could take more than ${formatCount(LIMITS.conditionSteps)} steps`;
      throw new Mistake(message, 'put fewer loops inside each other');
    }
    const uses = FACT_NAMES.filter((name) => nodes.some((node) => node.op === 'id' && node.args === name));
    return { source: source.trim(), uses, holds: (facts) => evaluateOrApply(program, facts) };
  }

  private prepareCall(node: ASTNode): void {
    if (node.op !== 'call' && node.op !== 'rcall') return;
    const [name] = node.args;
    if (!FUNCTIONS.includes(name)) {
      const suggestion =
        name === 'has'
          ? 'every fact is always there; write workspace != ""'
          : didYouMean(name, FUNCTIONS, 'use');
      throw new Mistake(`a condition cannot call ${quote(name)}`, suggestion, node.range);
    }
    if (name !== 'matches') return;
    const pattern = node.op === 'rcall' ? node.args[2][0] : undefined;
    if (pattern?.op !== 'value' || typeof pattern.args !== 'string') {
      throw new Mistake(
        '"matches" takes a pattern in quotes',
        'for example: user.matches("^ci-")',
        node.range,
      );
    }
    try {
      this.regex(pattern.args);
    } catch (error) {
      const message = `bad regular expression: ${(error as Error).message.slice(0, 200)}`;
      throw new Mistake(
        message,
        'use RE2 syntax, with no look-around, back-references or \\p',
        pattern.range,
      );
    }
    node.args[0] = LINEAR_MATCHES;
  }

  private regex(pattern: string): RE2JS {
    const known = this.regexes.get(pattern);
    if (known) return known;
    const size = regexSize(pattern);
    if (size > LIMITS.regexSize) throw new Error('it is too large, with its repetitions written out');
    this.totalRegexSize += size;
    if (this.totalRegexSize > LIMITS.regexTotalSize) throw new Error('there are too many large ones');
    const regex = new RE2JS(pattern, RE2JS.DISABLE_UNICODE_GROUPS);
    this.regexes.set(pattern, regex);
    return regex;
  }
}
