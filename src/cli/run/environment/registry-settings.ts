/** A package manager's file that holds a token is closed to agents, so its settings become variables. */
import { join } from 'node:path';
import { holdsSecret, textHoldsSecret, withoutUrlCredentials } from '../../../sys/secret-detection.js';
import { readSettingsFile } from './settings-file.js';

interface SettingsFormat {
  file: string;
  /** The tool reads no such file in a project. */
  homeOnly?: boolean;
  /** Captures the name and the value of each setting that is passed on. */
  setting: RegExp;
  variableOf(name: string): string;
}

/** The npm settings that say where packages come from, or that restrict an install. */
const NPM_SETTINGS =
  '(?:@[\\w.-]+:)?registry|proxy|https-proxy|noproxy|cafile|strict-ssl|ignore-scripts|min-release-age|' +
  'minimum-release-age|save-exact|save-prefix|legacy-peer-deps|engine-strict';
const YARN_SETTINGS = 'npmRegistryServer|httpProxy|httpsProxy|httpsCaFilePath|enableScripts';

const FORMATS: SettingsFormat[] = [
  {
    file: '.npmrc',
    setting: new RegExp(`^[ \\t]*(${NPM_SETTINGS})[ \\t]*=[ \\t]*["']?([^\\s"']+)`, 'gm'),
    variableOf: (name) => `npm_config_${name.startsWith('@') ? name : name.replaceAll('-', '_')}`,
  },
  {
    file: '.yarnrc.yml',
    setting: new RegExp(`^(${YARN_SETTINGS}):[ \\t]*["']?([^\\s"']+)`, 'gm'),
    variableOf: (name) => `YARN_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`,
  },
  ...['.pip/pip.conf', '.config/pip/pip.conf'].map((file) => ({
    file,
    homeOnly: true,
    setting: /^((?:extra-)?index-url|trusted-host|cert|proxy)[ \t]*[=:]\s*(\S+)/gm,
    variableOf: (name: string) => `PIP_${name.replaceAll('-', '_').toUpperCase()}`,
  })),
  {
    file: '.bunfig.toml',
    homeOnly: true,
    setting: /^(registry)[ \t]*=[ \t]*(?:\{.*\burl[ \t]*=[ \t]*)?["']([^\s"']+)/gm,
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
      for (const [, name = '', written = ''] of text.matchAll(setting)) {
        const variable = variableOf(name);
        const value = /proxy$/i.test(name) ? written : written.replace(URL_USER, '://');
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
