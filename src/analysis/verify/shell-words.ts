/** Splits shell text into words and operators, to tell a command from a mention of one. Expands nothing. */

export interface Token {
  /** The token's text, with quotes removed. */
  text: string;
  isOperator: boolean;
  /** The shell would expand nothing in this word. */
  isLiteral: boolean;
}

const PIECE =
  /([ \t]+)|(&&|\|\||>\||<<|[;&|<>()\n`])|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t\n;&|<>()`'"\\]+)/sy;

/** Returns undefined for an open quote, a comment or a here-document, whose text is no command. */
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

/** Returns the words of a command with no operator, expansion or assignment; otherwise undefined. */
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
