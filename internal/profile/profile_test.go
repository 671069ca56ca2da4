package profile

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// pass moves the recorder's clock on.
func (r *Recorder) pass(d time.Duration) { r.began = r.began.Add(-d) }

func TestShapeKeepsNamesAndDropsConstants(t *testing.T) {
	got := shapeOf("UPDATE \"it's 1\"\n\t SET a1 = 12.5, /* Ann's */ b = 'x''y', c = E'\\'z' -- don't\n WHERE type = $1")
	if want := `UPDATE "it's 1" SET a1 = ?, b = ?, c = ? WHERE type = $1`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := shapeOf("SELECT $$Ann's$$, $a$ $$ Bo $a$, a$b$, $2, E'x' -- it's\n '\\' Cy', 1.5e3::int"); got != "SELECT ?, ?, a$b$, $2, ?, ?::int" {
		t.Errorf("got %s", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a1'\\\"-\né"))).Draw(t, "text")
		plain := strings.ReplaceAll(text, "'", "''")
		sql := "SELECT '" + plain + "', E'" + strings.ReplaceAll(plain, `\`, `\\`) + "' FROM t"
		if got := shapeOf(sql); got != "SELECT ?, ? FROM t" {
			t.Fatalf("%s has the shape %s", sql, got)
		}
	})
}

func TestStatementsAtOnceShareTheTime(t *testing.T) {
	var r Recorder
	r.Restart()
	first, second := r.Statement("SELECT 1"), r.Statement("SELECT 2")
	r.pass(10 * time.Hour)
	first()
	second()
	alone := r.Statement("COMMIT")
	r.pass(time.Hour)
	alone()
	got := r.Profile().Statements
	if len(got) != 2 || got[0].Calls != 2 || math.Round(got[0].Wall/3600) != 10 || math.Round(got[1].Wall/3600) != 1 {
		t.Errorf("got %+v, want 10 hours for both SELECTs and 1 for COMMIT", got)
	}
}

func TestProfileStaysSmallAndKeepsItsSums(t *testing.T) {
	var r Recorder
	r.Restart()
	dear := r.Statement("ANALYZE")
	r.pass(time.Hour)
	dear()
	for i := range 1000 {
		end := r.Statement(fmt.Sprintf("SELECT c%d%s", i, strings.Repeat(", é", 500)))
		r.pass(time.Minute)
		end()
		r.Wrote(1000, time.Now().Add(-time.Minute))
	}
	p := r.Profile()
	rows := 0
	for _, n := range p.Rows {
		rows += n
	}
	encoded, _ := json.Marshal(p)
	if len(encoded) > 8<<10 || len(r.statements) > mostShapes || p.Statements[0].SQL != "ANALYZE" || math.Abs(float64(rows)-1e6) > slots {
		t.Errorf("%d bytes, %d shapes, %d rows, first %+v", len(encoded), len(r.statements), rows, p.Statements[0])
	}
}
