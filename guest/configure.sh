#!/bin/sh
# usage: configure.sh ROOT
# Runs on the host. It does the little that the scripts of the base packages would have done.
set -eu
cd "$1"
mkdir -p dev proc sys run space tmp root home opt mnt var/tmp var/log/apt etc/apt/sources.list.d \
  usr/local/bin usr/local/lib var/lib/dpkg/updates var/lib/dpkg/alternatives
chmod 1777 tmp var/tmp
cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
cp usr/share/base-files/profile etc/profile
cp usr/share/libc-bin/nsswitch.conf etc/nsswitch.conf
ln -sf mawk usr/bin/awk
ln -sf which.debianutils usr/bin/which
for step in auth account password session; do echo "$step required pam_permit.so" >"etc/pam.d/common-$step"; done
usr/sbin/ldconfig -r "$PWD"
echo 1 >var/lib/dpkg/info/format
echo '127.0.0.1 localhost guest' >etc/hosts
echo 'nameserver 10.0.2.3' >etc/resolv.conf
echo 'force-unsafe-io' >etc/dpkg/dpkg.cfg.d/guest
echo 'APT::Sandbox::User "root";' >etc/apt/apt.conf.d/guest
printf '#!/bin/sh\nexit 101\n' >usr/sbin/policy-rc.d
chmod +x usr/sbin/policy-rc.d
(cd usr/share/ca-certificates && printf '%s\n' */*.crt) >etc/ca-certificates.conf
sed '' usr/share/ca-certificates/*/*.crt >etc/ssl/certs/ca-certificates.crt

# Credentials live in memory alone, so that a cold boot forgets them.
mkdir -p root/.ssh
chmod 700 root root/.ssh
ln -s /run/credentials/ssh_config root/.ssh/config
ln -s /run/credentials/gitconfig etc/gitconfig
