package postgres_test

import (
	"context"
	"errors"
	"testing"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestAQueryThatIsNeverSentLeavesItsTransactionAsItWas(t *testing.T) {
	db, err := postgres.Open(t.Context(), postgres.Config{URL: pgtest.New(t).URL})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	err = db.Trial(t.Context(), func(trial *postgres.DB) error {
		ask := func(ctx context.Context) error {
			return trial.Query(ctx, postgres.Statement{SQL: "SELECT"}, func([][]byte) error { return nil })
		}
		if err := ask(cancelled); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled query gave %v", err)
		}
		return ask(t.Context())
	})
	if err != nil {
		t.Fatal(err)
	}
}
