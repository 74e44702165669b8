# Takes the variables that the official image takes: a user, who gets a database, and a password.
set -eu
if [ ! -f "$PGDATA/PG_VERSION" ]; then
    initdb --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD") --encoding UTF8 --no-locale
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
    echo "create database $POSTGRES_USER" | postgres --single postgres
fi
exec postgres -h 0.0.0.0
