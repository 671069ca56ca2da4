package postgres_test

import (
	"strings"
	"testing"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestWhatAConnectionTakesFromItsURLAndEnvironment(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("ALTER DATABASE " + db.Name + " SET TimeZone = 'Europe/Zagreb'")
	for _, c := range []struct{ variable, parameters, zone, refusal string }{
		{variable: "PGTZ=Asia/Tokyo", zone: "Europe/Zagreb"},
		{variable: "PGTZ=Asia/Tokyo", parameters: "&timezone=Asia/Tokyo", zone: "Asia/Tokyo"},
		{variable: "PGOPTIONS=-c work_mem=8MB --client-min-messages=error -cstatement_timeout=0", zone: "Europe/Zagreb"},
		{variable: "PGOPTIONS=-c work_mem=8MB -c TimeZone=Asia/Tokyo", refusal: "PGOPTIONS"},
		{variable: "PGOPTIONS=-e", refusal: "PGOPTIONS"},
		{variable: "PGOPTIONS=-c TimeZone=Asia/Tokyo", parameters: "&options=-cTimeZone%3DUTC", zone: "UTC"},
		{parameters: "&keepalives=1&keepalives_idle=30&gssencmode=disable&fallback_application_name=x", zone: "Europe/Zagreb"},
		{parameters: "&gssencmode=require", refusal: "sets gssencmode, which Longshore does not support"},
		{variable: "PGHOSTADDR=127.0.0.1", refusal: "PGHOSTADDR"},
	} {
		t.Run(c.variable+c.parameters, func(t *testing.T) {
			if name, value, set := strings.Cut(c.variable, "="); set {
				t.Setenv(name, value)
			}
			connected, err := postgres.Open(t.Context(), postgres.Config{URL: db.URL + c.parameters})
			if err != nil {
				if c.refusal == "" || fault.Of(err).Reason != fault.InvalidSpec || !strings.Contains(err.Error(), c.refusal) {
					t.Fatal(err)
				}
				return
			}
			defer connected.Close()
			if connected.TimeZone != c.zone {
				t.Errorf("connected in zone %s", connected.TimeZone)
			}
		})
	}
}
