#!/bin/sh
# Makes a private certificate authority, one server certificate, tokens and passwords.
# usage: make-secrets.sh FOLDER [DNS_NAME...]
set -eu
folder=${1:?usage: make-secrets.sh FOLDER [DNS_NAME...]}
shift
umask 077
mkdir "$folder" # It must be new: fresh passwords would lock a deployment out of its own data.
cd "$folder"

names=IP:127.0.0.1
for name in localhost gateway msa inference folding assembly "$@"; do
    names="$names,DNS:$name"
done
key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
# shellcheck disable=SC2086
{
    openssl req -x509 $key -days 3650 -subj "/CN=Foldlink CA" -keyout ca.key -out ca.crt
    openssl req -x509 $key -days 825 -subj "/CN=Foldlink server" -keyout tls.key -out tls.crt \
        -CA ca.crt -CAkey ca.key -addext "subjectAltName=$names" \
        -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth
} 2>openssl.log || { cat openssl.log >&2; exit 1; }
rm openssl.log

for name in gateway-token user-token postgres-password s3-access-key s3-secret-key grafana-password
do
    printf %s "$(openssl rand -hex 24)" >"$name"
done
printf 'postgresql://foldlink:%s@postgres/foldlink' "$(cat postgres-password)" >postgres-url
printf 'gateway %s\nuser %s\n' "$(cat gateway-token)" "$(cat user-token)" >tokens
cat >s3.json <<END
{"identities": [{"name": "foldlink", "actions": ["Admin", "Read", "Write", "List"], "credentials": [
  {"accessKey": "$(cat s3-access-key)", "secretKey": "$(cat s3-secret-key)"}]}]}
END
cat >compose.env <<END
GATEWAY_TOKEN=$(cat gateway-token)
POSTGRES_PASSWORD=$(cat postgres-password)
S3_ACCESS_KEY=$(cat s3-access-key)
S3_SECRET_KEY=$(cat s3-secret-key)
GRAFANA_PASSWORD=$(cat grafana-password)
END
# The folder keeps other users out, and containers, which run as other users, can read their files.
chmod 644 ca.crt tls.crt tls.key tokens s3.json
echo "Wrote $folder. Callers need ca.crt, and a token such as the one in user-token."
