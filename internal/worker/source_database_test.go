package worker

import (
	"strings"
	"testing"

	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestAPodReadsItsSourceDatabaseThroughTheSecret(t *testing.T) {
	legacy := pgtest.New(t, `CREATE TABLE people AS SELECT 'hunter2' AS name`)
	db := pgtest.New(t, `CREATE TABLE person (name text PRIMARY KEY)`)
	pod := mount(t, db.URL, `{
		defaults: {source: {database: {secretName: legacy, secretKey: dsn}}},
		steps: [{name: a, import: {source: {table: people}, target: {table: person}}}]}`)
	pod.write(protocol.CredentialsDir("legacy")+"/dsn", []byte(legacy.URL+"\n"))
	if code := pod.Run(t.Context()); code != protocol.ExitSucceeded {
		t.Fatalf("exit code %d: %s", code, &pod.logs)
	}
	if got, err := db.Try(`TABLE person`); got != "hunter2" {
		t.Errorf("the table holds %q, %v", got, err)
	}
	_, result := pod.result()
	if published := result + pod.logs.String(); strings.Contains(published, "hunter2") || strings.Contains(published, legacy.URL) {
		t.Errorf("a row or the URI is published: %s", published)
	}
}
