# rpm.ts stages the files, defines the macros, and adds the list of files.

# Stripping would take the types out of the BPF objects.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# The package's own Node and addons are no concern of other packages.
%global __provides_exclude_from .*
%global __requires_exclude ^/usr/lib/agentguard/

Name: agentguard
Version: %{package_version}
Release: %{package_revision}
Summary: Kernel-enforced policy for AI agents
License: GPL-2.0-or-later
# The addon's symbols are older than the libbpf that the programs need.
Requires: libbpf.so.1(LIBBPF_1.1.0)(64bit)
Recommends: git-core, openssh-clients

%description
%{package_summary}.

%install
cp -a "%{stage}/." "%{buildroot}"

%posttrans
# Hands a stored policy to this release. An image that is being built must load nothing.
[ /proc/1/root -ef / ] || exit 0
if [ -e /etc/agentguard/applied.yaml ] || [ -e /etc/agentguard/dry-run.yaml ]; then
  /usr/bin/agentguard reload ||
    echo 'agentguard: this release has not taken over. See "agentguard status", then run "agentguard reload".' >&2
fi

%preun
# Pinned programs outlive their files, so a removal fails unless they are gone. An upgrade leaves them enforcing.
[ "$1" = 0 ] && [ /proc/1/root -ef / ] || exit 0
/usr/bin/agentguard off && rm -rf /run/agentguard

%files
%defattr(-, root, root, -)
