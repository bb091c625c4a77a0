/** Finds the secrets that known programs take as options, in an argument list or in shell text. */

interface SecretOption {
  /** The option counts after any word that names this program, so every wrapper is seen through. */
  after: RegExp;
  /** A program that `after` starts, and whose options are its own. */
  until?: RegExp;
  /** Matches the option. Its value is the rest of that word, or else the next word. */
  option: RegExp;
  /** The value is never the next word: `mysql -p db` asks for the password. */
  isAttached?: boolean;
  /** Matches the start of the value, which is no secret. A value that does not match holds none. */
  kept?: RegExp;
}

/** A user name with an empty password is itself the key. */
const USER = /^[^:]*:(?=.)|^(?=[^:]+:$)/s;
const SECRET_HEADER =
  /^[\w-]{0,60}(?:auth|authorization|authentication|cookie|credentials?|key|password|secret|session|signature|token):[ \t]*(?:(?:bearer|basic|token) )?/i;
/** curl's options that take no value, and so can come before another in one word. */
const curlOption = (pattern: string): RegExp => new RegExp(`^-[fgGiIkLnNOsSv#46]*${pattern}`);

const OF_ANY_PROGRAM: SecretOption = {
  after: /^/,
  option: /^-[fiksSLv]*H|^--(?:proxy-)?header(?:=|$)/,
  kept: SECRET_HEADER,
};

const SECRET_OPTIONS: SecretOption[] = [
  { after: /^curl$/, option: curlOption('[uUE]'), kept: USER },
  { after: /^curl$/, option: curlOption('b'), kept: /^[^=]*=/ },
  { after: /^curl$/, option: /^--(?:(?:proxy-)?(?:user|cert))(?:=|$)/, kept: USER },
  { after: /^curl$/, option: /^--(?:oauth2-bearer|(?:proxy-)?tlspassword)(?:=|$)/ },
  { after: /^(?:https?|xh)$/, option: /^-a/, kept: USER },
  { after: /^(?:mysql|mariadb)[\w-]*$|^(?:7z[arz]?|rar|unrar)$/, option: /^-p/, isAttached: true },
  { after: /^sshpass$/, until: /^(?:ssh|scp|sftp|rsync|ssh-copy-id)$/, option: /^-v?p/ },
  // As in `docker login`, `helm registry login` and `az login`.
  { after: /^(?:login|twine|mongo(?:sh|dump|restore|export|import)?|cqlsh)$/, option: /^-p/ },
  { after: /^(?:redis|valkey)-(?:cli|benchmark)$/, option: /^-a/ },
  { after: /^ldap[a-z]+$/, option: /^-x?w/ },
  { after: /^(?:sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip|unzip)$/, option: /^-P/ },
  { after: /^ssh-keygen$/, option: /^-[NP]/ },
  { after: /^openssl$/, option: /^-[kK]$/ },
  { after: /^openssl$/, option: /^-pass(?:in|out)$/, kept: /^pass:/ },
  { after: /^(?:keytool|jarsigner)$/, option: /^-(?:src|dest)?(?:store|key)pass$/ },
  { after: /^(?:smbclient|rpcclient)$/, option: /^-U|^--user(?:=|$)/, kept: /^[^%]*%/ },
  { after: /^lftp$/, option: /^-u/, kept: /^[^,]*,/ },
  { after: /^(?:skopeo|podman|buildah)$/, option: /^--(?:src-|dest-)?creds(?:=|$)/, kept: USER },
  // As in `gh secret set` and `kubectl create secret`.
  { after: /^secret$/, option: /^-b|^--body(?:=|$)/ },
  { after: /^secret$/, option: /^--from-literal(?:=|$)/, kept: /^[^=]*=/ },
];

/** One test passes over the many words that name no such program. */
const KNOWN_PROGRAM = new RegExp(
  SECRET_OPTIONS.flatMap(({ after, until }) => [after.source, until?.source ?? []].flat()).join('|'),
);

/** Maps the index of each word that ends in a secret to the offset at which the secret starts. */
export function secretsInWords(words: string[]): Map<number, number> {
  const secrets = new Map<number, number>();
  const inForce = new Set<SecretOption>();
  for (const [index, word] of words.entries()) {
    if (secrets.has(index)) continue;
    if (!word.startsWith('-')) {
      const name = word.slice(word.lastIndexOf('/') + 1);
      inForce.add(OF_ANY_PROGRAM);
      for (const each of KNOWN_PROGRAM.test(name) ? SECRET_OPTIONS : []) {
        if (each.after.test(name)) inForce.add(each);
        else if (each.until?.test(name)) inForce.delete(each);
      }
      continue;
    }
    for (const { option, isAttached, kept = /^/ } of inForce) {
      const length = option.exec(word)?.[0].length;
      if (length === undefined) continue;
      const [holder, start] = length < word.length || isAttached ? [index, length] : [index + 1, 0];
      const value = words[holder]?.slice(start) ?? '';
      const keptLength = kept.exec(value)?.[0].length ?? value.length;
      if (keptLength < value.length) secrets.set(holder, start + keptLength);
    }
  }
  return secrets;
}

/** A word without its quotes, and the offset in the outermost text of each of its characters. */
interface Word {
  text: string;
  offsets: number[];
}

/** A harness's sandbox, its wrapper, `ssh` and `sh -c` each add a level of quoting. */
const MAX_QUOTING_DEPTH = 8;
const HAS_OPTION = /\s['"\\]*-/;

/** Splits shell text into simple commands. It accepts any text: an open quote runs to the end. */
function commandsIn(script: string, offsets?: number[]): Word[][] {
  const commands: Word[][] = [[]];
  let word: Word | undefined;
  let quote = '';
  for (let at = 0; at < script.length; at++) {
    const character = script.charAt(at);
    if (!quote && ' \t<>;&|()`\n'.includes(character)) {
      word = undefined;
      if (!' \t<>'.includes(character)) commands.push([]);
      continue;
    }
    const escapes =
      character === '\\' && (!quote || (quote === '"' && '"\\$`\n'.includes(script.charAt(at + 1))));
    if (escapes && script[++at] === '\n') continue;
    if (!word) {
      word = { text: '', offsets: [] };
      commands.at(-1)?.push(word);
    }
    if (quote ? character === quote : `'"`.includes(character)) quote = quote ? '' : character;
    else if (at < script.length) {
      word.text += script[at];
      word.offsets.push(offsets?.[at] ?? at);
    }
  }
  return commands;
}

/** Yields, for each secret in shell text or in a script quoted within it, the offsets of its characters. */
export function* secretsInScript(script: string, offsets?: number[], depth = 0): Generator<number[]> {
  if (depth > MAX_QUOTING_DEPTH || !HAS_OPTION.test(script)) return;
  for (const words of commandsIn(script, offsets)) {
    const secrets = secretsInWords(words.map(({ text }) => text));
    for (const [index, word] of words.entries()) {
      const start = secrets.get(index);
      if (start === undefined) yield* secretsInScript(word.text, word.offsets, depth + 1);
      // A `$` starts a reference to a secret, not its value.
      else if (word.text[start] !== '$') yield word.offsets.slice(start);
    }
  }
}
