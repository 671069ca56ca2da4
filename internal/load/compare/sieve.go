package compare

import (
	"context"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sieve"
	"longshore.dev/longshore/internal/load/strategy"
)

// Sieve reads what a source of about so many rows will be compared with, before it is checked.
// It returns a sieve for the rows that Run would count as unchanged and do nothing else about, or nil.
// Give Run the same Stored and Applied.
func Sieve(ctx context.Context, in Input, rows int64) (*sieve.Sieve, error) {
	if in.Applied != nil {
		return sieveApplied(ctx, in, rows)
	}
	if !in.Strategy.Allows(strategy.Sieve) || !in.scans(rows) || !in.Strategy.Takes(strategy.Sieve, rows) {
		return nil, nil
	}
	rule := sieve.Rule{
		DigestOf: ofPlainRows(decidingDigest(in.Plan)),
		Counts:   func(stored []byte) bool { return scanned(stored).matchable() },
		Stored:   true,
	}
	stored := sieve.New(in.Scratch)
	stored.Start(rule, in.sieveKeys(max(rows, in.Plan.Table.EstimatedRows)))
	return stored, scanner{in}.scan(ctx, stored)
}

func sieveApplied(ctx context.Context, in Input, rows int64) (*sieve.Sieve, error) {
	// Beside a scan, the stored row of a row that is caught would look missing.
	if in.Applied.Claim == nil || in.mustScan() || !in.Strategy.Takes(strategy.Sieve, rows) {
		return nil, nil
	}
	applied := sieve.New(in.Scratch)
	applied.Start(sieve.Rule{DigestOf: ofPlainRows((*row.Row).Remembered), LastCounts: true}, in.sieveKeys(rows))
	return applied, in.Applied.load(ctx, applied)
}

// sieveKeys is the room for about so many keys. The estimate may be low, and a table that grew would take twice the memory.
func (c Input) sieveKeys(expected int64) int64 {
	return min(expected+expected/4+1, c.Strategy.SieveKeys)
}

// ofPlainRows leaves to the merge the rows that have a flag, a reason against them, parts to count, or a gap in their key.
func ofPlainRows(digestOf func(*row.Row) []byte) func(*row.Row) []byte {
	return func(r *row.Row) []byte {
		if r.Flags != 0 || r.Stopped() || r.Parts != nil || mapping.HasGaps(r.Key) {
			return nil
		}
		return digestOf(r)
	}
}
