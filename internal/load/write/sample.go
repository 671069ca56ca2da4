package write

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/profile"
)

// A sample is a quarter of the rows, within these bounds.
const (
	smallestSample = 25
	largestSample  = 500
)

// sampled now and then sets the last few rows apart, for the server to time the triggers as it writes them.
// By then the triggers are compiled, and nothing runs twice.
func sampled(ctx context.Context, statements []statement) []statement {
	rows := 0
	for _, s := range statements {
		rows += len(s.List)
	}
	size := min(rows/4, largestSample)
	if size < smallestSample || !profile.From(ctx).WantsSample(statements[len(statements)-1].verb()) {
		return statements
	}
	for i := len(statements) - 1; size > 0; i-- {
		s := statements[i]
		if s.action == row.Leaves || s.List[0].IsCyclic() {
			break
		}
		rest := len(s.List) - size
		size -= len(s.List)
		if rest <= 0 {
			statements[i].timed = true
			continue
		}
		statements[i] = newStatement(s.Plan, s.List[:rest], s.pinned)
		statements = slices.Insert(statements, i+1, newStatement(s.Plan, s.List[rest:], s.pinned))
		statements[i+1].timed = true
	}
	return statements
}

// toSend is the statement as the server gets it.
func (s statement) toSend() postgres.Statement {
	if s.timed {
		return s.Statement(profile.Explain + s.sql() + " RETURNING 1")
	}
	results := s.results()
	sent := s.Statement(s.returning(results))
	sent.KeepsAll = results != nil
	sent.Format = pgx.BinaryFormatCode
	return sent
}

// affected returns how many rows the statement wrote, and hands its timing to the profile.
func (s statement) affected(ctx context.Context, result postgres.Result) (int64, error) {
	if !s.timed {
		return result.Affected, nil
	}
	sample, err := profile.ParseSample(result.First[0])
	profile.From(ctx).AddSample(s.verb(), sample)
	return int64(sample.Plan.Rows), err
}
