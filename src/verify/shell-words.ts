/** Splits shell text into words and operators, far enough to tell a command from a mention of one. It expands nothing. */

export interface Token {
  /** With its quotes removed. */
  text: string;
  isOperator: boolean;
  /** The shell would pass it on as it is. */
  isLiteral: boolean;
}

const PIECE =
  /([ \t]+)|(&&|\|\||>\||<<|[;&|<>()\n`])|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t\n;&|<>()`'"\\]+)/sy;

/** Undefined for an open quote, and for a comment or a here-document, whose text is no command. */
export function tokenise(script: string): Token[] | undefined {
  const tokens: Token[] = [];
  let word: Token | undefined;
  for (PIECE.lastIndex = 0; PIECE.lastIndex < script.length; ) {
    const piece = PIECE.exec(script);
    if (!piece) return undefined;
    const [, blank, operator, single, double, escaped, bare] = piece;
    if (operator === '<<' || (!word && bare?.startsWith('#'))) return undefined;
    if (operator) tokens.push({ text: operator, isOperator: true, isLiteral: false });
    if (blank || operator) word = undefined;
    if (blank || operator || escaped === '\n') continue;
    if (!word) {
      word = { text: '', isOperator: false, isLiteral: true };
      tokens.push(word);
    }
    word.text += single ?? double?.replace(/\\([$`"\\])/g, '$1') ?? escaped ?? bare;
    if (/[$`]/.test(double?.replace(/\\./gs, '') ?? '') || /[$*?[{]|^~/.test(bare ?? ''))
      word.isLiteral = false;
  }
  return tokens;
}

/** The program and arguments of a command that is nothing more. */
export function simpleCommand(script: string): string[] | undefined {
  const tokens = tokenise(script.trim());
  if (!tokens?.[0] || /^\w+=/.test(tokens[0].text) || !tokens.every(({ isLiteral }) => isLiteral))
    return undefined;
  return tokens.map(({ text }) => text);
}

export function quoteWords(words: string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');
}
