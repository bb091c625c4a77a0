/**
 * The families that no tuning may look at: of each label's, the tenth whose names have the lowest SHA-256.
 * A tenth of three browser engines is none.
 */
export const SET_ASIDE = [
  'php loop',
  'openai SDK',
  'rubygems',
  'phpunit',
  'binutils',
  'nasm',
  'shell chat',
  'rdiff-backup',
  'ansible',
  'vim',
  'lftp',
  'sqlite3',
  'run-parts',
  'compressors',
];
