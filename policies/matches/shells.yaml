# Without a script or -c, these serve a person, and get no learned tag.
include:
  - "**/bin/{sh,bash,dash,ash,zsh,ksh,ksh93,mksh,csh,tcsh,fish,nu,elvish,xonsh,pwsh,busybox}"
