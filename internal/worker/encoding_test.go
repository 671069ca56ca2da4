package worker

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestTheLedgerKeepsNamesThatItsDatabaseCannotSpell(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE DATABASE " + db.Name + "_latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
	w := newWorker(t, db)
	w.URL = db.Server.URL(db.Name + "_latin")
	if err := os.WriteFile(filepath.Join(w.Scratch, "цены.csv"), []byte("id,Price €\n1,2\n2,x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	mustSucceed(t, launch(t, w, resolve(t, "r", `steps:
  - {name: a, sql: {run: "CREATE TABLE item (id int PRIMARY KEY, price int)"}}
  - {name: b, import: {source: {path: цены.csv}, target: {table: item}, columns: [{name: price, from: Price €}], maxRejects: 1}}`), protocol.Start{Token: "1"})())

	book, err := ledger.Open(t.Context(), w.db)
	if err != nil {
		t.Fatal(err)
	}
	reviews, err := book.Reviews(t.Context(), ledger.Name{Kind: v1alpha1.KindConversionRun, Name: "r"}, ledger.Rejected)
	if err != nil || len(reviews) != 1 {
		t.Fatal(reviews, err)
	}
	files, err := reviews[0].Files(t.Context(), ledger.Rejected)
	if err != nil || len(files) != 1 || files[0].Name != "цены.csv" || !slices.Equal(files[0].Fields, []string{"id", "Price €"}) {
		t.Errorf("the files are %+v: %v", files, err)
	}
}
