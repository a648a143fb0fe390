#!/bin/sh
# certificates.sh FOLDER NAME [ADDRESS]...
#
# Makes NAME.pem and NAME.key in FOLDER, issued for a year by the authority there, which is made first if there is none.
# A process that listens needs each host name or IP address by which others connect to it.
set -eu
[ "$#" -ge 2 ] || { echo "usage: $0 FOLDER NAME [ADDRESS]..." >&2; exit 2; }
umask 077
mkdir -p "$1"
cd "$1"
name=$2
shift 2

names="DNS:$name"
for address in "$@"; do
  case $address in
    *:*) names="$names,IP:$address" ;;
    *[!0-9.]*) names="$names,DNS:$address" ;;
    *) names="$names,IP:$address" ;;
  esac
done

issue() {
  file=$1
  shift
  log=$(openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
    -subj "/CN=$file" -keyout "$file.key" -out "$file.pem" "$@" 2>&1) || { echo "$log" >&2; exit 1; }
}

[ -e authority.pem ] || issue authority -days 3650 -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
issue "$name" -days 365 -CA authority.pem -CAkey authority.key \
  -addext "subjectAltName=$names" -addext extendedKeyUsage=serverAuth,clientAuth
