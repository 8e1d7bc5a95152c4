#!/bin/sh
# Starts the bundled command. Its libraries would look for certificates where they were built.
root=$(dirname "$(readlink -f "$0")")/..
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt "$root/share/cacert.pem"; do
  [ -r "$bundle" ] && export SSL_CERT_FILE="${SSL_CERT_FILE:-$bundle}"
done
exec "$root/libexec/lakesweep" "$@"
