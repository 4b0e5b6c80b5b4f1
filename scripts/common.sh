# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts share: the cache, progress messages and Debian's packages.

set -euo pipefail

# shellcheck disable=SC2034 # for the scripts that source this file
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${GOSYNC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gosync}
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$cache"

say() {
	printf '  %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# step TITLE COMMAND...: show that a long command is running, and its output only if it fails.
step() {
	local title=$1 log start=$SECONDS pid shown=0

	shift
	log=$(mktemp)
	say "$title"
	"$@" >"$log" 2>&1 </dev/null &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.2
		if ((SECONDS - start >= shown + 15)); then
			shown=$((SECONDS - start))
			say "  ${shown}s: $(tail -n 1 "$log" | cut -c 1-70)"
		fi
	done
	if ! wait "$pid"; then
		tail -n 40 "$log" >&2
		die "failed: $title (whole log: $log)"
	fi
	rm -f "$log"
}

# once DIR COMMAND...: have COMMAND fill DIR, unless an earlier run finished doing so.
once() {
	local dir=$1

	shift
	[[ -e $dir/.done ]] && return
	mkdir -p "${dir%/*}"
	(
		flock 9
		[[ -e $dir/.done ]] && exit
		rm -rf "$dir"
		mkdir "$dir"
		"$@"
		touch "$dir/.done"
	) 9>"$dir.lock"
}

is_debian_12() {
	grep -qsx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
	as_root apt-get update
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 \
		install -y --no-install-recommends "$@"
}

# need PACKAGE...: install those that are missing. Elsewhere than on Debian 12, name them.
need() {
	local pkg missing=()

	[[ ${GOSYNC_NO_INSTALL:-} ]] && return
	for pkg; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$pkg" 2>/dev/null) == *installed &&
		   $(dpkg-query -Wf '${db:Status-Status}' "$pkg") != not-* ]] || missing+=("$pkg")
	done
	((${#missing[@]})) || return 0
	is_debian_12 || die "this is not Debian 12. Install what Debian calls apt, dpkg," \
		"debian-archive-keyring and ${missing[*]}; then set GOSYNC_NO_INSTALL=1, and" \
		"GOSYNC_MIRROR to a Debian mirror"
	((EUID == 0)) || sudo -v || die "cannot become root to install ${missing[*]}"
	step "installing ${missing[*]}" install_packages "${missing[@]}"
}

# mirror LABEL: the address from which this machine's apt fetches that archive.
mirror() {
	# shellcheck disable=SC2016 # apt's own placeholder
	apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
		awk -v suite="$1" '$2 == suite && !n++ { print $1 }'
}

# private_apt TOOL ARG...: apt-get or apt-cache on lists of our own, which reach other suites
# and architectures and leave the machine's configuration alone.
private_apt() {
	local tool=$1 dir=$cache/apt

	shift
	"$tool" -q -o Dir::Etc::SourceList="$dir/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Lists="$dir/lists" -o Dir::Cache="$dir" -o Dir::State::status=/dev/null \
		-o APT::Sandbox::User="$(id -un)" -o APT::Architectures=amd64,arm64 "$@"
}

update_private_apt() {
	local key=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg main security

	main=${GOSYNC_MIRROR:-$(mirror bookworm)}
	[[ $main ]] || die "apt has no source for bookworm: set GOSYNC_MIRROR to a Debian mirror"
	security=$(mirror bookworm-security)
	mkdir -p "$cache/apt/lists/partial"
	cat >"$cache/apt/sources.list" <<-EOF
		deb [$key arch=amd64,arm64] $main bookworm main
		deb [$key arch=amd64,arm64] $main bookworm-backports main
		deb [$key arch=amd64] $main trixie-backports main
		deb [$key arch=amd64,arm64] ${security:-${main%/}-security} bookworm-security main
	EOF
	step "reading Debian's package lists" private_apt apt-get update
}

# Mirrors drop superseded packages, so the lists are good for a day.
package_lists() {
	[[ $(find "$cache/apt/.done" -mtime +0 2>/dev/null) ]] && rm "$cache/apt/.done"
	once "$cache/apt" update_private_apt
}

# depends PACKAGE: the names that it depends on, one a line.
depends() {
	private_apt apt-cache show --no-all-versions "$1" | sed -n 's/^Depends: //p' |
		tr ',' '\n' | awk '{ print $1 }'
}

# unpack DIR PACKAGE...: a package's files, without running its scripts, which may touch /boot.
unpack() {
	local dir=$1 deb

	shift
	(cd "$dir" && private_apt apt-get download "$@")
	for deb in "$dir"/*.deb; do
		dpkg-deb -x "$deb" "$dir"
		rm "$deb"
	done
}
