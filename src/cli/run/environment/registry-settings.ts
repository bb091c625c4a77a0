/** A package manager's file that holds a token is closed to agents, so its settings become variables. */
import { join } from 'node:path';
import { holdsSecret, textHoldsSecret, withoutUrlCredentials } from '../../../sys/secret-detection.js';
import { readSettingsFile } from './settings-file.js';

interface SettingsFormat {
  file: string;
  /** The tool reads no such file in a project. */
  homeOnly?: boolean;
  /** Captures the `name` and the `value` of each setting that is passed on. */
  setting: RegExp;
  variableOf(name: string): string;
}

/** The npm settings that say where packages come from, or that restrict an install. */
const NPM_SETTINGS =
  '(?:@[\\w.-]+:)?registry|proxy|https-proxy|noproxy|cafile|strict-ssl|ignore-scripts|min-release-age|' +
  'minimum-release-age|save-exact|save-prefix|legacy-peer-deps|engine-strict';
const YARN_SETTINGS = 'npmRegistryServer|httpProxy|httpsProxy|httpsCaFilePath|enableScripts';

/** In pip's file, a value goes on over the lines that are indented further than its name. */
const PIP_GAP = String.raw`(?:\s*\n\k<indent>)?[ \t\u00a0]+`;
const PIP_WORD = String.raw`[^\s#;]\S*`;

/** pip takes a name in either letter case, and with `_` for `-`. */
function pipSetting(names: string, value: string): RegExp {
  const name = names.replaceAll('-', '[-_]');
  return new RegExp(
    String.raw`^(?<indent>[ \t]*)(?<name>${name})[ \t]*[=:](?:${PIP_GAP})?(?<value>${value})`,
    'gim',
  );
}

const PIP_SETTINGS = [
  pipSetting('index-url|cert|proxy', PIP_WORD),
  pipSetting('extra-index-url|trusted-host', `${PIP_WORD}(?:${PIP_GAP}${PIP_WORD})*`),
];

const FORMATS: SettingsFormat[] = [
  {
    file: '.npmrc',
    setting: new RegExp(`^[ \\t]*(?<name>${NPM_SETTINGS})[ \\t]*=[ \\t]*["']?(?<value>[^\\s"']+)`, 'gm'),
    variableOf: (name) => `npm_config_${name.startsWith('@') ? name : name.replaceAll('-', '_')}`,
  },
  {
    file: '.yarnrc.yml',
    setting: new RegExp(`^(?<name>${YARN_SETTINGS}):[ \\t]*["']?(?<value>[^\\s"']+)`, 'gm'),
    variableOf: (name) => `YARN_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`,
  },
  ...['.pip/pip.conf', '.config/pip/pip.conf'].flatMap((file) =>
    PIP_SETTINGS.map((setting) => ({
      file,
      homeOnly: true,
      setting,
      variableOf: (name: string) => `PIP_${name.replaceAll('-', '_').toUpperCase()}`,
    })),
  ),
  {
    file: '.bunfig.toml',
    homeOnly: true,
    setting: /^(?<name>registry)[ \t]*=[ \t]*(?:\{.*\burl[ \t]*=[ \t]*)?["'](?<value>[^\s"']+)/gm,
    variableOf: () => 'BUN_CONFIG_REGISTRY',
  },
];

/** Any user name in a URL makes the daemon close the file to agents, since it could be a token. */
const URL_USER = /:\/\/[^\s/]+@/;

/**
 * `directories` go from the home to the most specific. A variable outranks every file, so a setting is
 * left out where a later file that the agent can read has it too.
 */
export function settingsOfClosedFiles(
  directories: string[],
  variables: Map<string, string>,
): Map<string, string> {
  const alreadySet = new Set([...variables.keys()].map((name) => name.toLowerCase()));
  const settings = new Map<string, string>();
  for (const { file, homeOnly, setting, variableOf } of FORMATS) {
    for (const directory of new Set(homeOnly ? directories.slice(0, 1) : directories)) {
      const text = readSettingsFile(join(directory, file)) ?? '';
      const isClosed = textHoldsSecret(text) || URL_USER.test(text);
      for (const { groups: { name = '', value: written = '' } = {} } of text.matchAll(setting)) {
        const variable = variableOf(name);
        const value = written
          .split(/\s+/)
          .map((word) => (/proxy$/i.test(name) ? word : word.replace(URL_USER, '://')))
          .join(' ');
        if (
          isClosed &&
          !alreadySet.has(variable.toLowerCase()) &&
          !holdsSecret('', withoutUrlCredentials(value))
        )
          settings.set(variable, value);
        else settings.delete(variable);
      }
    }
  }
  return settings;
}

/** `file` is relative to the home. */
export function passesOnSettingsOf(file: string): boolean {
  return FORMATS.some((format) => format.file === file);
}
