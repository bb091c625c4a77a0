/** dpkg sorts `~` below the end of a version, as semver sorts a pre-release below its release. */
export function debianVersion(semver: string, revision: string): string {
  return `${semver.replace(/^([\d.]+)-/, '$1~')}-${revision}`;
}
