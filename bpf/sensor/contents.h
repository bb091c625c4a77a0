/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts a file's name into an enum content, so that no part of the name has to leave the kernel. */
#pragma once

#include "../include/kernel.h"
#include "../include/sensor_abi.h"

#define SUFFIX_LETTERS 4 /* a longer suffix is known by its first four */

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wmultichar"
#pragma clang diagnostic ignored "-Wfour-char-constants"
__noinline int content_of_suffix(__u32 suffix)
{
	/* clang-format off */
	switch (suffix) {
	case 'c': case 'h': case 'cc': case 'cpp': case 'cxx': case 'hh': case 'hpp': case 'rs':
	case 'go': case 'java': case 'kt': case 'scal': case 'cs': case 'swif': case 'm':
	case 'ml': case 'mli': case 'hs': case 'f': case 'f90': case 'pas': case 'pp':
	case 'zig': case 'nim': case 'vala': case 'scm': case 'y': case 'l': case 'pyx':
	case 'prot': case 'asm': case 'ts': case 'tsx': case 'scss': case 'erl':
		return CONTENT_SOURCE;
	case 'py': case 'pyi': case 'js': case 'mjs': case 'cjs': case 'jsx': case 'rb':
	case 'pl': case 'pm': case 't': case 'php': case 'lua': case 'sh': case 'bash':
	case 'bats': case 'tcl':
		return CONTENT_SCRIPT;
	case 'o': case 'a': case 'so': case 's': case 'lo': case 'la': case 'obj': case 'd':
	case 'gch': case 'pch': case 'rlib': case 'rmet': case 'clas': case 'jar': case 'pyc':
	case 'wasm': case 'node': case 'cmi': case 'cmo': case 'cmx': case 'cmxa': case 'ppu':
	case 'mod': case 'gcda': case 'gcno': case 'map':
		return CONTENT_COMPILED;
	case 'mk': case 'cmak': case 'ninj': case 'make': case 'ac': case 'am': case 'in':
	case 'm4': case 'pc': case 'lock': case 'sum': case 'grad': case 'gems': case 'rock':
	case 'whl': case 'gem': case 'deb': case 'patc': case 'diff': case 'pack': case 'idx':
		return CONTENT_BUILD;
	case 'json': case 'toml': case 'yaml': case 'yml': case 'xml': case 'ini': case 'cfg':
	case 'conf':
		return CONTENT_SETTINGS;
	case 'txt': case 'md': case 'rst': case 'html': case 'htm': case 'css': case 'csv':
	case 'tsv': case 'pdf': case 'ps': case 'png': case 'jpg': case 'jpeg': case 'gif':
	case 'svg': case 'wav': case 'mp3': case 'mp4': case 'odt': case 'docx':
		return CONTENT_DOCUMENT;
	case 'tar': case 'gz': case 'tgz': case 'bz2': case 'xz': case 'zst': case 'lz4':
	case 'zip': case '7z': case 'gpg': case 'bak':
		return CONTENT_ARCHIVE;
	case 'db': case 'sqli': case 'ldb':
		return CONTENT_DATABASE;
	case 'log':
		return CONTENT_LOG;
	case 'tmp': case 'temp': case 'part': case 'swp':
		return CONTENT_TEMPORARY;
	}
	/* clang-format on */
	return CONTENT_OTHER;
}
#pragma clang diagnostic pop

/* `tail` is the eight bytes that end a name or a path of `length` bytes, in little-endian order. */
__noinline int content_of(__u64 tail, __u32 length)
{
	__u32 suffix = 0;

	/* A dot that starts the name begins no suffix. */
	for (__u32 letters = 0; letters < sizeof(tail) && letters + 1 < length; letters++) {
		__u8 letter = tail >> 56;

		if (letter == '.')
			return content_of_suffix(suffix);
		if (letter == '/')
			break;
		if (letters < SUFFIX_LETTERS)
			suffix |= (__u32)letter << 8 * letters;
		else
			suffix = suffix >> 8 | (__u32)letter << 24;
		tail <<= 8;
	}
	return CONTENT_PLAIN;
}
