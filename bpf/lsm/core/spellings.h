/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lists the equivalent spellings of a character on a case-insensitive file system. A dentry there
 * has the name that was looked up, such as ".ENV", which need not be the name on the disk.
 */
#pragma once

#include "../../include/kernel.h"
#include "decision.h"

#define FUSE_MAGIC 0x65735546
#define EXFAT_MAGIC 0x2011bab0
#define NTFS_MAGIC 0x5346544e
#define NTFS3_MAGIC 0x7366746e
#define HFSPLUS_MAGIC 0x482b
#define CIFS_MAGIC 0xff534d42
#define SMB2_MAGIC 0xfe534d42
#define VBOXSF_MAGIC 0x786f4256

#define CASE_BIT 0x20
#define LONGEST_SHORT_STEM 6 /* before the tilde of an 8.3 name */
#define NO_SHORT_STEM 0xffff

/* Only the server knows whether 9p, FUSE or SMB folds names, so assume that they do. */
static __always_inline bool folds_as_windows(__u32 magic)
{
	switch (magic) {
	case MSDOS_SUPER_MAGIC:
	case EXFAT_MAGIC:
	case NTFS_MAGIC:
	case NTFS3_MAGIC:
	case HFSPLUS_MAGIC:
	case CIFS_MAGIC:
	case SMB2_MAGIC:
	case VBOXSF_MAGIC:
	case V9FS_MAGIC:
	case FUSE_MAGIC:
		return true;
	}
	return false;
}

/* Whether its directories can have S_CASEFOLD. The field exists only with CONFIG_UNICODE. */
static __always_inline bool has_encoding(struct super_block *sb)
{
	return bpf_core_field_exists(sb->s_encoding) && BPF_CORE_READ(sb, s_encoding);
}

static __always_inline bool may_fold_names(struct super_block *sb)
{
	return folds_as_windows(BPF_CORE_READ(sb, s_magic)) || has_encoding(sb);
}

#define WITHIN(value, first, last) ((__u32)(value) - (first) <= (last) - (first))
#define LETTERS(one, two, three) ((one) | (two) << 8 | (three) << 16)

/* The ASCII that Unicode's case folding and decomposition turn a code point into, or 0. */
__noinline int as_ascii(__u32 code)
{
	switch (code) {
	case 0xdf:
	case 0x1e9e:
		return LETTERS('s', 's', 0);
	case 0x17f:
		return 's';
	case 0x212a:
		return 'k';
	case 0x37e:
		return ';';
	case 0x1fef:
		return '`';
	case 0xfb00:
		return LETTERS('f', 'f', 0);
	case 0xfb01:
		return LETTERS('f', 'i', 0);
	case 0xfb02:
		return LETTERS('f', 'l', 0);
	case 0xfb03:
		return LETTERS('f', 'f', 'i');
	case 0xfb04:
		return LETTERS('f', 'f', 'l');
	case 0xfb05:
	case 0xfb06:
		return LETTERS('s', 't', 0);
	}
	return 0;
}

/* Unicode's Default_Ignorable_Code_Point, which ext4 drops before it compares. */
__noinline int is_ignorable(__u32 code)
{
	return code == 0xad || code == 0x34f || code == 0x61c || WITHIN(code, 0x115f, 0x1160) ||
	       WITHIN(code, 0x17b4, 0x17b5) || WITHIN(code, 0x180b, 0x180f) ||
	       WITHIN(code, 0x200b, 0x200f) || WITHIN(code, 0x202a, 0x202e) ||
	       WITHIN(code, 0x2060, 0x206f) || code == 0x3164 || WITHIN(code, 0xfe00, 0xfe0f) ||
	       code == 0xfeff || code == 0xffa0 || WITHIN(code, 0xfff0, 0xfff8) ||
	       WITHIN(code, 0x1bca0, 0x1bca3) || WITHIN(code, 0x1d173, 0x1d17a) ||
	       WITHIN(code, 0xe0000, 0xe0fff);
}

/* A Latin, Greek or Cyrillic letter's other case, or 0. */
__noinline int in_other_case(__u32 code)
{
	if (WITHIN(code, 0xc0, 0xfe))
		return code ^ CASE_BIT;
	if (WITHIN(code, 0x139, 0x148) || WITHIN(code, 0x179, 0x17e))
		return ((code - 1) ^ 1) + 1;
	if (WITHIN(code, 0x100, 0x177))
		return code ^ 1;
	if (WITHIN(code, 0x391, 0x3ab) || WITHIN(code, 0x410, 0x42f))
		return code + 0x20;
	if (WITHIN(code, 0x3b1, 0x3cb) || WITHIN(code, 0x430, 0x44f))
		return code - 0x20;
	if (WITHIN(code, 0x400, 0x40f))
		return code + 0x50;
	return WITHIN(code, 0x450, 0x45f) ? code - 0x50 : 0;
}

static __always_inline void add_spelling(struct strict_run *run, __u32 bytes)
{
	run->spellings[BOUND(run->spelling_count++, SPELLINGS)] = bytes;
}

/*
 * Lists the spellings of the UTF-8 character that starts `bytes`. Returns its length, or 1 if it is
 * not valid.
 */
static __always_inline __u32 spell_wide_character(struct decision *d, __u32 bytes)
{
	__u32 lead = bytes & 0xff, length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	__u32 code = lead & 0x7f >> length, other;

	if (lead < 0xc0)
		return 1;
	for (__u32 index = 1; index < length; index++) {
		if ((bytes >> 8 * index & 0xc0) != 0x80)
			return 1;
		code = code << 6 | (bytes >> 8 * index & 0x3f);
	}
	d->strict.spellings[0] = bytes & ((1ULL << 8 * length) - 1);

	if ((other = as_ascii(code))) {
		add_spelling(&d->strict, other);
		add_spelling(&d->strict, other & ~CASE_BIT);
		add_spelling(&d->strict, other & ~LETTERS(CASE_BIT, CASE_BIT, CASE_BIT));
	} else if ((other = in_other_case(code))) {
		add_spelling(&d->strict, 0x80c0 | other >> 6 | (other & 0x3f) << 8);
	} else if (is_ignorable(code)) {
		add_spelling(&d->strict, 0);
	}
	return length;
}

/* Whether a tilde marks an 8.3 name: "ENV~1" on vfat and Windows, or "_2X68P~A" from Samba. */
static __always_inline bool is_short_name(__u32 stem, __u8 second, __u8 third)
{
	if (!WITHIN(stem, 1, LONGEST_SHORT_STEM))
		return false;
	return WITHIN(second, '1', '9') ||
	       (stem == LONGEST_SHORT_STEM && second != '/' && (third == '.' || third == '/'));
}

/* Lists the spellings of the target's character at d->strict.offset, and moves past it. */
__noinline int spell_character(struct decision *d)
{
	struct strict_run *run;
	__u8 byte, second;
	__u32 bytes;

	if (!d)
		return 0;
	run = &d->strict;
	bytes = *(__u32 *)&d->bytes[BOUND(run->offset, PATH_BYTES)];
	byte = bytes;
	second = bytes >> 8;
	run->spellings[0] = byte;
	run->spelling_count = 1;
	run->offset += byte >= 0x80 && d->folding ? spell_wide_character(d, bytes) : 1;
	if (d->folding && WITHIN(byte | CASE_BIT, 'a', 'z'))
		add_spelling(run, byte ^ CASE_BIT);
	if (d->folding != FOLDS_AS_WINDOWS)
		return 0;

	if ((byte == '.' || byte == ' ') && (second == '.' || second == ' ' || second == '/'))
		add_spelling(run, 0);
	/* An 8.3 name could stand for any other. */
	if (byte == '~' && is_short_name(run->stem, second, bytes >> 16))
		d->live.gave_up = true;
	run->stem = byte == '/' ? 0 : byte == '.' ? NO_SHORT_STEM : run->stem + 1;
	return 0;
}
