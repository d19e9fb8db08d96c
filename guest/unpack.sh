#!/bin/sh
# usage: unpack.sh ROOT PACKAGE.deb
# Runs on the host, as any user. It puts a package's files under ROOT and tells the dpkg there of
# them, and runs none of the package's scripts. It prints the package's entry for dpkg's status file.
set -eu
root=$1 package=$2
control=$package.control
dpkg-deb --control "$package" "$control"
name=$(sed -n 's/^Package: //p' "$control/control")
! grep -q '^Multi-Arch: same' "$control/control" || name=$name:amd64

dpkg-deb --fsys-tarfile "$package" |
  tar -xvp --keep-directory-symlink --no-same-owner --quoting-style=literal -C "$root" \
    --exclude='./usr/share/doc/*' --exclude='./usr/share/info/*' --exclude='./usr/share/locale/*' \
    --exclude='./usr/share/man/*.gz' >"$control/unpacked"
sed 's|^\./$|/.|; s|^\./|/|; s|/$||' "$control/unpacked" >"$control/list"

echo 'Status: install ok installed'
cat "$control/control"
echo
rm "$control/control" "$control/unpacked"
for file in "$control"/*; do mv "$file" "$root/var/lib/dpkg/info/$name.${file##*/}"; done
