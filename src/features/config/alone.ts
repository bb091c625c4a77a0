/** Lists config entries without the daemon, so nothing is trusted and no writer is known. */
import { dirname } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import { catalogue } from '../../policy/catalogue.js';
import { inThisProcess } from './examiner/local.js';
import { type ConfigRow, type Inspected, inventory } from './inventory.js';
import { REACH } from './limits.js';
import { Places } from './places.js';
import { Search } from './search.js';
import { lookQuestion } from './watched-file.js';

/** Reads the catalogue now, so that the caller can give up its rights before it reads anything else. */
export function listAlone(homes: Bytes[]) {
  const places = new Places(catalogue(), () => homes);
  return async (
    path: Bytes,
    isDirectory: boolean,
    home: Bytes | undefined,
  ): Promise<{ rows: ConfigRow[]; cut: boolean }> => {
    const uid = process.getuid?.() ?? 0;
    const search = new Search(inThisProcess, places, uid);
    const directory = isDirectory ? path : dirname(path);
    const beneath = isDirectory ? await search.beneath(path, REACH.command) : { files: [path], cut: false };
    const files: Inspected[] = [];
    for (const found of [...new Set([...(await search.around(directory, home)), ...beneath.files])].sort()) {
      const role = places.roleOf(found);
      if (role)
        files.push({
          path: found,
          role,
          look: (await inThisProcess.ask(uid, 'look', lookQuestion(found, role, false))).answer,
        });
    }
    const rows = inventory(files, directory, uid, { places, isTrusted: () => false, isHeld: () => false });
    return { rows: rows.filter((row) => isDirectory || row.path === path), cut: beneath.cut };
  };
}
